#include "tools/bench/floor/arena.h"

#include "tools/bench/floor/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_UNITS = 1 << 24, BATCH_EVENTS = 4096, SHARED_RUN_UNITS = 1024, FAILED = 125 };

struct unit {
    size_t block_bytes; /* if a block of whole units starts here */
    int protection;
    bool is_live, was_used, was_written;
};

static struct {
    atomic_flag lock;
    char *base;
    size_t unit_bytes, page_bytes;
    struct unit *units;
    size_t taken_units;
    char *shared_next, *shared_end; /* what is left for small blocks */
    uint32_t *ring;                 /* the open units, in the order of opening */
    size_t ring_size, openings;
} arena = {.lock = ATOMIC_FLAG_INIT};

static struct {
    const char *path;
    pid_t owner;
    int fd;
    size_t count;
    uint32_t events[BATCH_EVENTS];
} batch = {.fd = -1};

void tracer_fail(const char *why)
{
    const struct iovec parts[] = {{"tracer: ", 8}, {(void *)why, strlen(why)}, {"\n", 1}};
    const ssize_t written = writev(STDERR_FILENO, parts, 3);
    (void)written;
    _exit(FAILED);
}

static void lock(void)
{
    while (atomic_flag_test_and_set(&arena.lock))
        sched_yield();
}

static void unlock(void)
{
    atomic_flag_clear(&arena.lock);
}

static void put(const void *data, size_t bytes)
{
    if (write(batch.fd, data, bytes) != (ssize_t)bytes)
        tracer_fail("the trace can't be written. Fix: free some disk space.");
}

/* A forked child's events are dropped, since they are about another copy of the memory. */
static void write_batch(void)
{
    if (batch.count > 0 && getpid() == batch.owner) {
        if (batch.fd < 0) {
            batch.fd = open(batch.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            if (batch.fd < 0)
                tracer_fail(
                    "the trace can't be made. Fix: name a new file, and trace one process.");
            const struct trace_header header = {TRACE_MAGIC, (uint32_t)arena.unit_bytes};
            put(&header, sizeof header);
        }
        put(batch.events, batch.count * sizeof *batch.events);
    }
    batch.count = 0;
}

static void log_event(enum trace_action action, size_t unit)
{
    batch.events[batch.count++] = TRACE_EVENT(action, unit);
    if (batch.count == BATCH_EVENTS)
        write_batch();
}

static void *map_zeroes(size_t bytes, int protection)
{
    void *mapped =
        mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        tracer_fail("mmap failed. Fix: lift ulimit -v, or use smaller units.");
    return mapped;
}

void arena_start(const char *trace_path, size_t unit_bytes, size_t open_units)
{
    batch.path = trace_path;
    batch.owner = getpid();
    arena.unit_bytes = unit_bytes;
    arena.page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    arena.units = map_zeroes(MOST_UNITS * sizeof *arena.units, PROT_READ | PROT_WRITE);
    arena.ring = map_zeroes(open_units * sizeof *arena.ring, PROT_READ | PROT_WRITE);
    arena.ring_size = open_units;
    arena.base = map_zeroes(MOST_UNITS * unit_bytes, PROT_NONE);
}

void arena_finish(void)
{
    if (getpid() != batch.owner)
        return;
    lock();
    write_batch();
    unlock();
}

bool arena_holds(void *address)
{
    return (uintptr_t)address - (uintptr_t)arena.base < MOST_UNITS * arena.unit_bytes;
}

static size_t unit_at(const void *address)
{
    return (size_t)((const char *)address - arena.base) / arena.unit_bytes;
}

static char *start_of(size_t unit)
{
    return arena.base + unit * arena.unit_bytes;
}

static size_t units_for(size_t bytes)
{
    return bytes / arena.unit_bytes + (bytes % arena.unit_bytes != 0);
}

static void protect(size_t unit, int protection)
{
    if (arena.units[unit].protection == protection)
        return;
    if (mprotect(start_of(unit), arena.unit_bytes, protection) != 0)
        tracer_fail("mprotect failed. Fix: keep fewer units open than half of vm.max_map_count.");
    arena.units[unit].protection = protection;
}

/* With whole units resident, RSS less the trace's peak is exactly the memory that is not traced. */
static void make_resident(size_t unit)
{
    for (size_t offset = 0; offset < arena.unit_bytes; offset += arena.page_bytes)
        atomic_fetch_or((volatile atomic_char *)(start_of(unit) + offset), 0);
}

static void open_unit(size_t number, bool is_write)
{
    struct unit *unit = &arena.units[number];
    const int needed = is_write ? PROT_READ | PROT_WRITE : PROT_READ;
    if ((unit->protection & needed) == needed)
        return; /* Another thread got here first. */
    if (unit->protection == PROT_NONE) {
        uint32_t *slot = &arena.ring[arena.openings % arena.ring_size];
        if (arena.openings++ >= arena.ring_size)
            protect(*slot, PROT_NONE);
        *slot = (uint32_t)number;
    }
    protect(number, needed);
    if (is_write && !unit->was_written)
        make_resident(number);
    unit->was_used = true;
    unit->was_written |= is_write;
    log_event(is_write ? TRACE_WRITE : TRACE_READ, number);
}

static bool is_write_fault(const ucontext_t *context, const struct unit *unit)
{
#ifdef __x86_64__
    enum { ERROR_CODE_WRITE = 1 << 1 };
    (void)unit;
    return (context->uc_mcontext.gregs[REG_ERR] & ERROR_CODE_WRITE) != 0;
#else
    /* A write shows itself by faulting again once the unit is readable. */
    (void)context;
    return unit->protection != PROT_NONE;
#endif
}

void arena_on_fault(int signal_number, siginfo_t *info, void *context)
{
    if (!arena_holds(info->si_addr) || !arena.units[unit_at(info->si_addr)].is_live) {
        /* The access is repeated with the signal blocked, for which the kernel ends the program. */
        sigaddset(&((ucontext_t *)context)->uc_sigmask, signal_number);
        return;
    }
    const int saved_errno = errno;
    const size_t unit = unit_at(info->si_addr);
    lock();
    open_unit(unit, is_write_fault(context, &arena.units[unit]));
    unlock();
    errno = saved_errno;
}

static size_t take_units(size_t count)
{
    const size_t first = arena.taken_units;
    if (count > MOST_UNITS - first)
        tracer_fail("the program has allocated too much in all. Fix: use larger units.");
    arena.taken_units += count;
    for (size_t unit = first; unit < arena.taken_units; unit++)
        arena.units[unit].is_live = true;
    return first;
}

/* A small block follows a word that holds its size, as in glibc's heap. */
static void *take_shared(size_t bytes, size_t alignment)
{
    lock();
    if ((uintptr_t)arena.shared_end - (uintptr_t)arena.shared_next <
        sizeof(size_t) + alignment + bytes) {
        arena.shared_next = start_of(take_units(SHARED_RUN_UNITS));
        arena.shared_end = start_of(arena.taken_units);
    }
    char *block = arena.shared_next + sizeof(size_t);
    block += -(uintptr_t)block % alignment;
    arena.shared_next = block + bytes;
    unlock();
    /* This may fault, so it waits for the unlock. */
    memcpy(block - sizeof bytes, &bytes, sizeof bytes);
    return block;
}

void *arena_take(size_t bytes, size_t alignment)
{
    if (bytes < arena.unit_bytes)
        return take_shared(bytes, alignment);
    lock();
    const size_t first = take_units(units_for(bytes));
    arena.units[first].block_bytes = bytes;
    unlock();
    return start_of(first);
}

size_t arena_size_of(const void *block)
{
    size_t bytes = arena.units[unit_at(block)].block_bytes;
    if (bytes == 0)
        memcpy(&bytes, (const char *)block - sizeof bytes, sizeof bytes);
    return bytes;
}

void arena_release(void *block)
{
    const size_t first = unit_at(block), count = units_for(arena.units[first].block_bytes);
    if (count == 0)
        return;
    lock();
    if (mprotect(block, count * arena.unit_bytes, PROT_NONE) != 0 ||
        madvise(block, count * arena.unit_bytes, MADV_DONTNEED) != 0)
        tracer_fail("a freed block can't be closed.");
    for (size_t unit = first; unit < first + count; unit++) {
        if (arena.units[unit].was_used)
            log_event(TRACE_FREE, unit);
        arena.units[unit] = (struct unit){.protection = PROT_NONE};
    }
    unlock();
}
