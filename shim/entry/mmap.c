/* Mappings that come and go. The record is told of them, and so is any pool that they replace. */
#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/swap/maps/maps.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>

void *program_mmap(map_call *call, void *wanted, size_t bytes, int protection, int flags, int fd,
                   off_t offset)
{
    struct cession cession = {0};
    if ((flags & MAP_FIXED) && !cession_begin(&cession, wanted, bytes))
        return MAP_FAILED;
    void *start = call(wanted, bytes, protection, flags, fd, offset);
    cession_end(&cession, start == MAP_FAILED ? CESSION_FAILED : CESSION_REPLACED);
    if (start != MAP_FAILED && !(flags & MAP_ANONYMOUS))
        swapped_note_owner(start, bytes, OWNER_PROGRAM);
    return start;
}

int program_munmap(int (*call)(void *, size_t), void *start, size_t bytes)
{
    struct cession cession;
    if (!cession_begin(&cession, start, bytes))
        return -1;
    const int result = call(start, bytes);
    cession_end(&cession, result != 0 ? CESSION_FAILED : CESSION_UNMAPPED);
    return result;
}

/* Tells the pools, after the event, of addresses that no longer belong to their block. */
static void note_unmapped(char *start, uint64_t bytes)
{
    struct cession cession;
    if (cession_begin(&cession, start, bytes))
        cession_end(&cession, CESSION_UNMAPPED);
}

/* Cedes the pages that a move is about to replace, unless the kernel will refuse it. */
static bool vacate_target(const struct remapping *remapping)
{
    const uintptr_t start = (uintptr_t)remapping->start;
    const uintptr_t target = (uintptr_t)remapping->target;
    if (!(remapping->flags & MREMAP_MAYMOVE) || start % page_bytes() != 0 ||
        (target < add_u64(start, remapping->bytes) &&
         start < add_u64(target, remapping->new_bytes)) ||
        !pool_touching(remapping->target, remapping->new_bytes))
        return true;
    return program_mmap(NEXT(mmap), remapping->target, remapping->new_bytes, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

/* A pool's pages can't move or grow, since their address is their place in its file. */
void *program_mremap(remap_call *call, struct remapping remapping)
{
    if (has_withdrawn())
        return withdrawn_mremap(call, remapping);
    char *old = remapping.start;
    const uint64_t bytes = round_up(remapping.bytes, page_bytes());
    const uint64_t new_bytes = round_up(remapping.new_bytes, page_bytes());
    if (remapping.flags & MREMAP_FIXED) {
        if (!vacate_target(&remapping))
            return MAP_FAILED;
    } else if (!(remapping.flags & REMAP_KEEPS_OLD) && new_bytes > 0 && new_bytes <= bytes &&
               (uintptr_t)old % page_bytes() == 0 && pool_touching(old, bytes)) {
        return new_bytes == bytes ||
                       program_munmap(NEXT(munmap), old + new_bytes, bytes - new_bytes) == 0
                   ? old
                   : MAP_FAILED;
    }
    if (!spilled_pages_make_anonymous(old, bytes))
        return MAP_FAILED;
    char *start = anonymous_mremap(call, remapping);
    const uint64_t kept_bytes = start == old ? min_u64(bytes, new_bytes) : 0;
    if (start != MAP_FAILED && !(remapping.flags & REMAP_KEEPS_OLD))
        note_unmapped(old + kept_bytes, bytes - kept_bytes);
    return start;
}

void *program_shmat(attach_call *call, int id, const void *wanted, int flags)
{
    struct cession cession = {0};
    struct shmid_ds segment;
    if ((flags & SHM_REMAP) && !has_withdrawn() && shmctl(id, IPC_STAT, &segment) == 0 &&
        !cession_begin(&cession, (void *)round_down((uintptr_t)wanted, page_bytes()),
                       segment.shm_segsz))
        return MAP_FAILED;
    void *start = call(id, wanted, flags);
    /* shmdt() will leave a hole there, unseen. */
    cession_end(&cession, start == MAP_FAILED ? CESSION_FAILED : CESSION_UNMAPPED);
    return start;
}

static inline void *map(map_call *call, const void *caller, void *wanted, size_t bytes,
                        int protection, int flags, int fd, off_t offset)
{
    if (is_our_code(caller))
        return map_own(call, wanted, bytes, protection, flags, fd, offset);
    if (has_withdrawn())
        return program_mmap(call, wanted, bytes, protection, flags, fd, offset);
    if (flags & MAP_FIXED)
        mappings_forget(wanted, bytes);
    void *start = program_mmap(call, wanted, bytes, protection, flags, fd, offset);
    if (!(flags & MAP_ANONYMOUS) && start != MAP_FAILED && protection != PROT_NONE)
        supervisor_note_file(bytes);
    if (!(flags & MAP_ANONYMOUS) || !(protection & PROT_WRITE))
        return start;
    /* Programs ask for huge pages in case there are any, and are prepared to be refused. */
    if (start == MAP_FAILED && errno == ENOMEM && !(flags & MAP_HUGETLB))
        attribution_refused(SITE_MMAP, caller, bytes);
    if (start == MAP_FAILED || (flags & MAP_TYPE) != MAP_PRIVATE)
        return start;
    mappings_add(start, bytes, caller);
    supervisor_note_growth(bytes);
    return start;
}

EXPORTED void *mmap(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return map(NEXT(mmap), CALLER, wanted, bytes, protection, flags, fd, offset);
}

EXPORTED void *mmap64(void *wanted, size_t bytes, int protection, int flags, int fd, off64_t offset)
{
    return map(NEXT(mmap64), CALLER, wanted, bytes, protection, flags, fd, offset);
}

EXPORTED int munmap(void *start, size_t bytes)
{
    own_memory_forget(start, bytes);
    if (is_our_code(CALLER))
        return NEXT(munmap)(start, bytes);
    if (!has_withdrawn())
        mappings_forget(start, bytes);
    return program_munmap(NEXT(munmap), start, bytes);
}

EXPORTED void *shmat(int id, const void *wanted, int flags)
{
    return program_shmat(NEXT(shmat), id, wanted, flags);
}

EXPORTED void *mremap(void *start, size_t bytes, size_t new_bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = (flags & ~MREMAP_MAYMOVE) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    const struct remapping remapping = {start, bytes, new_bytes, flags, target};
    if (has_withdrawn())
        return program_mremap(NEXT(mremap), remapping);
    own_memory_forget(start, bytes);
    if (is_our_code(CALLER))
        return anonymous_mremap(NEXT(mremap), remapping);
    const bool was_attributed = mappings_forget(start, bytes);
    void *moved = program_mremap(NEXT(mremap), remapping);
    if (was_attributed)
        mappings_add(moved == MAP_FAILED ? start : moved, moved == MAP_FAILED ? bytes : new_bytes,
                     CALLER);
    return moved;
}
