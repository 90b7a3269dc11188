#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/swap/maps/maps.h"

#include <sys/resource.h>

/* A mapping that grows stays unlocked, so only its first page is ever counted or filled. */
static void *map_unlocked(map_call *call, void *wanted, size_t bytes, int protection, int flags,
                          int fd, off_t offset)
{
    const bool can_grow = !(flags & MAP_ANONYMOUS) || (flags & MAP_TYPE) == MAP_PRIVATE;
    const size_t first_bytes = can_grow ? page_bytes() : bytes;
    void *first = call(NULL, first_bytes, PROT_NONE, flags & ~MAP_FIXED, fd, offset);
    if (first == MAP_FAILED)
        return first;
    RAW(SYS_munlock, first, first_bytes);
    long result = RAW(SYS_mprotect, first, first_bytes, protection);
    if (result == 0)
        result = RAW(SYS_mremap, first, first_bytes, bytes,
                     MREMAP_MAYMOVE | ((flags & MAP_FIXED) ? MREMAP_FIXED : 0), wanted);
    if (!raw_failed(result))
        return (void *)result;
    RAW(SYS_munmap, first, first_bytes);
    errno = (int)-result;
    return MAP_FAILED;
}

void *map_own(map_call *call, void *wanted, size_t bytes, int protection, int flags, int fd,
              off_t offset)
{
    void *start = future_memory_is_locked() && !has_withdrawn()
                      ? map_unlocked(call, wanted, bytes, protection, flags, fd, offset)
                      : call(wanted, bytes, protection, flags, fd, offset);
    /* What we map in place of something is a pool, or was the program's. */
    if (start != MAP_FAILED && (flags & MAP_FIXED))
        own_memory_forget(start, bytes);
    else if (start != MAP_FAILED)
        own_memory_add(start, bytes);
    return start;
}

struct walk {
    void (*visit)(struct walk *walk, struct address_range range, bool is_programs);
    uintptr_t done; /* mappings merge as they are locked, and may then be read twice */
    uint64_t programs_bytes;
    bool waits_for_faults;
};

/* A pool's live regions are the program's, and are visited apart. */
static struct address_range ours_after(uintptr_t address)
{
    struct address_range lowest = own_memory_after(address);
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        const uintptr_t base = (uintptr_t)pool->base;
        if (base + pool->bytes > address && base < lowest.start)
            lowest = (struct address_range){base, base + pool->bytes};
    }
    return lowest;
}

static bool visit_mapping(const struct mapping *mapping, const char *name, void *argument)
{
    struct walk *walk = argument;
    if (strcmp(name, "[vsyscall]") == 0)
        return true;
    for (uintptr_t at = max_u64(mapping->start, walk->done); at < mapping->end; at = walk->done) {
        const struct address_range ours = ours_after(at);
        const bool is_programs = at < ours.start;
        walk->done = min_u64(mapping->end, is_programs ? ours.start : ours.end);
        walk->visit(walk, (struct address_range){at, walk->done}, is_programs);
    }
    return true;
}

/* False if /proc can't be read. */
static bool walk_memory(struct walk *walk)
{
    if (!mappings_read(visit_mapping, walk))
        return false;
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        for (size_t j = 0; j < pool->space.live_count; j++) {
            const struct extent *region = &pool->space.extents[j];
            const uintptr_t start = (uintptr_t)pool->base + region->offset;
            walk->visit(walk, (struct address_range){start, start + region->bytes}, true);
        }
    }
    return true;
}

static void add_up(struct walk *walk, struct address_range range, bool is_programs)
{
    walk->programs_bytes += is_programs ? range.end - range.start : 0;
}

/* Like mlockall(), it passes over what can't be filled. */
static void lock_if_programs(struct walk *walk, struct address_range range, bool is_programs)
{
    const size_t bytes = range.end - range.start;
    if (!is_programs)
        RAW(SYS_munlock, range.start, bytes);
    else if (walk->waits_for_faults)
        RAW(SYS_mlock2, range.start, bytes, MLOCK_ONFAULT);
    else
        RAW(SYS_mlock, range.start, bytes);
}

/* 0, or minus an errno value, as is the result of lock_current(). */
static long lock_all(int flags)
{
    return NEXT_AS(plain_call, mlockall)(flags, 0) == 0 ? 0 : -errno;
}

/* Another library's mlockall() may only pretend. */
static bool stack_is_locked(void)
{
    const uintptr_t page = round_down((uintptr_t)__builtin_frame_address(0), page_bytes());
    return RAW(SYS_msync, page, page_bytes(), MS_ASYNC | MS_INVALIDATE) != 0;
}

static long lock_current(int flags)
{
    struct walk sum = {.visit = add_up};
    struct rlimit most = {0};
    if (!walk_memory(&sum) || getrlimit(RLIMIT_MEMLOCK, &most) != 0)
        return lock_all(flags);
    /* This has the kernel judge the flags and the caller's rights, and fills nothing. */
    const long result = lock_all(flags | MCL_ONFAULT);
    if (result == 0 ? !stack_is_locked() : result != -ENOMEM || sum.programs_bytes > most.rlim_cur)
        return result;
    if (flags & MCL_FUTURE)
        RAW(SYS_mlockall, flags & ~MCL_CURRENT);
    else if (result != 0 && future_memory_is_locked())
        RAW(SYS_munlockall);
    walk_memory(&(struct walk){.visit = lock_if_programs, .waits_for_faults = flags & MCL_ONFAULT});
    return 0;
}

EXPORTED int mlockall(int flags)
{
    const bool was_locked = future_memory_is_locked();
    const bool sorts_out = (flags & MCL_CURRENT) && shim_ready() && !sandbox_forbids(FOR_LOCKS);
    struct reentry_guard guard = reentry_guard_begin();
    if (sorts_out)
        disks_lock();
    future_memory_set_locked(was_locked || (flags & MCL_FUTURE));
    const long result = sorts_out ? lock_current(flags) : lock_all(flags);
    future_memory_set_locked(result == 0 ? flags & MCL_FUTURE : was_locked);
    if (sorts_out)
        disks_unlock();
    if (result != 0)
        guard.saved_errno = (int)-result;
    reentry_guard_end(guard);
    return result == 0 ? 0 : -1;
}

EXPORTED int munlockall(void)
{
    const long result = NEXT_AS(plain_call, munlockall)(0, 0);
    if (result == 0)
        future_memory_set_locked(false);
    return (int)result;
}
