#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>

#define HAS_WAITERS 1U

struct store store;

/* The word names its holder, so a signal handler can tell at any instruction if its thread is. */
static struct {
    _Atomic uint32_t word;
    bool holds_signals;
} lock;

static _Thread_local uint32_t own_name;
static _Thread_local volatile uint32_t extra_holds;

static void open_base(void)
{
    bool *page = pages_map(page_bytes());
    struct record_base *base = page ? store_map_base(-1) : NULL;
    if (!base) {
        pages_unmap(page, page_bytes());
        return;
    }
    RAW(SYS_madvise, page, page_bytes(), MADV_WIPEONFORK);
    *page = true;
    store.is_ours = page;
    base->site_count = 1;
    process_copy_identity(&base->process);
    name_tables_publish(base);
    STORE_PUBLISH(store.base, base);
}

void store_open(void)
{
    /* Not in the middle of a fork, nor in a child that ran no fork handlers. */
    if (!store.is_due || store_is_locked_here() || getpid() != store.pid)
        return;
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    store_lock();
    if (store.is_due)
        open_base();
    store.is_due = false;
    store_unlock();
    reentry_guard_end(guard);
    signal_hold_end();
}

bool store_is_locked_here(void)
{
    return own_name != 0 && (lock.word & ~HAS_WAITERS) == own_name;
}

static void take_word(void)
{
    static _Atomic uint32_t last_name;
    while (own_name == 0)
        own_name = atomic_fetch_add(&last_name, 2) + 2;
    uint32_t seen = 0;
    for (uint32_t mine = own_name; !atomic_compare_exchange_strong(&lock.word, &seen, mine);
         seen = 0) {
        if (!store_is_ours()) /* a handler has called _Fork() meanwhile */
            return;
        if (atomic_compare_exchange_strong(&lock.word, &seen, seen | HAS_WAITERS))
            RAW(SYS_futex, &lock.word, FUTEX_WAIT_PRIVATE, seen | HAS_WAITERS, NULL);
        mine = own_name | HAS_WAITERS;
    }
}

void store_lock(void)
{
    if (!store_is_ours())
        return;
    if (store_is_locked_here()) {
        extra_holds++;
        return;
    }
    const bool holds_signals = store.blocks_signals;
    if (holds_signals)
        signal_hold_begin();
    take_word();
    lock.holds_signals = holds_signals;
}

void store_unlock(void)
{
    if (!store_is_locked_here())
        return;
    if (extra_holds > 0) {
        extra_holds--;
        return;
    }
    const bool holds_signals = lock.holds_signals;
    if (atomic_exchange(&lock.word, 0) & HAS_WAITERS)
        RAW(SYS_futex, &lock.word, FUTEX_WAKE_PRIVATE, 1);
    if (holds_signals)
        signal_hold_end();
}

uint64_t store_now_ns(void)
{
    return clock_now_ns() - store.origin_ns;
}

void text_copy(char *into, size_t into_bytes, const char *text)
{
    const size_t length = strnlen(text, into_bytes - 1);
    memcpy(into, text, length);
    into[length] = '\0';
}

static void *map_shared(int fd, uint64_t offset, size_t bytes)
{
    const int flags = fd < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED;
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, fd < 0 ? 0 : (off_t)offset);
    if (start == MAP_FAILED)
        return NULL;
    /* Most of a record is never touched, and read-around would make it resident. */
    if (fd >= 0)
        madvise(start, bytes, MADV_RANDOM);
    return start;
}

struct record_base *store_map_base(int fd)
{
    return map_shared(fd, 0, sizeof(struct record_base));
}

void store_unmap_base(struct record_base *base)
{
    pages_unmap(base, sizeof *base);
}

void store_inherit(struct record_base *child_base, const struct record_base *base)
{
#define INHERIT(table, count)                                                                      \
    memcpy(child_base->table, base->table, (child_base->count = base->count) * sizeof *base->table)
    INHERIT(routines, routine_count);
    INHERIT(blas, blas_count);
    INHERIT(folders, folder_count);
    INHERIT(modules, module_count);
    INHERIT(script_frames, script_frame_count);
    INHERIT(sites, site_count);
#undef INHERIT
    TEXT_COPY(child_base->shared_memory_name, base->shared_memory_name);
    memcpy(child_base->gauges, base->gauges, sizeof base->gauges);
    for (struct stored_site *site = child_base->sites;
         site < child_base->sites + child_base->site_count; site++) {
        site->peak_bytes = site->heap_bytes + site->spilled_bytes;
        site->peak_spilled_bytes = site->spilled_bytes;
        site->allocations = site->peak_serial = 0;
        site->first_ms = site->last_ms = site->risen_ms = site->filled_ms = 0;
    }
    child_base->latest.heap_bytes = base->latest.heap_bytes;
    child_base->latest.spilled_bytes = base->latest.spilled_bytes;
    uint64_t *gauges = child_base->gauges;
    gauges[GAUGE_PEAK_SWAPPED_BYTES] = gauges[GAUGE_SWAPPED_BYTES];
    gauges[GAUGE_AT_PEAK_SWAPPED_BYTES] = gauges[GAUGE_SWAPPED_BYTES];
    gauges[GAUGE_PAUSE_OBSTACLE] = OBSTACLE_NONE;
    child_base->peak_spilled_bytes = base->latest.spilled_bytes + gauges[GAUGE_SWAPPED_BYTES];
    child_base->peak_tracked_bytes =
        child_base->latest.heap_bytes + child_base->latest.spilled_bytes;
    child_base->peak_demand_bytes = child_base->peak_tracked_bytes;
    child_base->at_peak = child_base->latest;
}

/* Where pages are larger than the rings' alignment, a ring starts within its mapping. */
static struct stored_ring *map_ring(int fd, uint64_t offset)
{
    const size_t lead_bytes = offset % page_bytes();
    char *start = map_shared(fd, offset - lead_bytes, lead_bytes + sizeof(struct stored_ring));
    return start ? (struct stored_ring *)(start + lead_bytes) : NULL;
}

struct stored_ring *store_add_ring(void)
{
    const uint32_t index = store.ring_count;
    if (index == RECORD_RINGS || (store.base->start.flags & RECORD_LOST_RINGS))
        return NULL;
    const uint64_t offset = sizeof *store.base + index * sizeof(struct stored_ring);
    const int fd = store.path[0] ? file_descriptor() : -1;
    int error = store.path[0] ? file_reserve(fd, offset, sizeof(struct stored_ring)) : 0;
    if (error == 0 && !(store.rings[index] = map_ring(fd, offset)))
        error = errno;
    if (error != 0) {
        __atomic_fetch_or(&store.base->start.flags, RECORD_LOST_RINGS, __ATOMIC_RELAXED);
        if (store.path[0] && !settings()->record_is_temporary)
            message("the record %s can't grow: %s. The job runs on, and the calls of further "
                    "threads may only be counted.",
                    store.path, error_text(error));
        return NULL;
    }
    STORE_PUBLISH(store.ring_count, index + 1);
    STORE_PUBLISH(store.base->ring_count, index + 1);
    return store.rings[index];
}

static void map_zeroes_over(void *start, size_t bytes)
{
    RAW(SYS_mmap, start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1);
}

void store_replace(struct record_base *child_base, struct stored_ring *own)
{
    for (uint32_t i = 0; i < store.ring_count; i++) {
        const size_t lead_bytes = (uintptr_t)store.rings[i] % page_bytes();
        (store.rings[i] == own ? map_zeroes_over : pages_unmap)((char *)store.rings[i] - lead_bytes,
                                                                lead_bytes + sizeof *own);
    }
    descriptor_close(&store.file);
    store.ring_count = 0;
    store.path[0] = '\0';
    *store.is_ours = child_base &&
                     !raw_failed(RAW(SYS_mremap, child_base, sizeof *child_base, sizeof *child_base,
                                     MREMAP_MAYMOVE | MREMAP_FIXED, store.base));
    if (!store_is_ours())
        map_zeroes_over(store.base, sizeof *store.base);
}
