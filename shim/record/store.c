#include "shim/record/store.h"

#include "config/settings.h"
#include "planner/bytes.h"
#include "shim/os/clock.h"
#include "shim/os/message.h"
#include "shim/os/pages.h"
#include "shim/record/file.h"
#include "shim/record/format/versions.h"
#include "shim/record/record.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum { BATCH_RINGS = 64 };

struct store store;

/* The mappings that hold the rings. One may reach past the end of the file until it fills up. */
static struct batch {
    char *start;
    size_t bytes;
    struct stored_ring *rings;
} batches[RECORD_RINGS / BATCH_RINGS];

static _Thread_local volatile bool is_locked_here;

/* The signal mask that the lock's holder had before, if `has_blocked`. */
static sigset_t holders_mask;
static bool has_blocked;

void store_lock(void)
{
    const bool blocks = store.blocks_signals;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    if (blocks)
        pthread_sigmask(SIG_SETMASK, &all, &before);
    is_locked_here = true;
    pthread_mutex_lock(&store.lock);
    has_blocked = blocks;
    if (blocks)
        holders_mask = before;
}

void store_unlock(void)
{
    const bool unblocks = has_blocked;
    const sigset_t mask = holders_mask;
    pthread_mutex_unlock(&store.lock);
    is_locked_here = false;
    if (unblocks)
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

bool store_is_locked_here(void)
{
    return is_locked_here;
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
    memcpy(child_base->gauges, base->gauges, sizeof base->gauges);
    for (struct stored_site *site = child_base->sites;
         site < child_base->sites + child_base->site_count; site++) {
        site->peak_bytes = site->heap_bytes + site->spilled_bytes;
        site->peak_spilled_bytes = site->spilled_bytes;
        site->allocations = site->peak_serial = 0;
        site->first_ms = site->last_ms = site->risen_ms = 0;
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

static bool map_batch(struct batch *batch, int fd, uint64_t offset)
{
    const size_t lead_bytes = offset % page_bytes();
    const size_t bytes = lead_bytes + BATCH_RINGS * sizeof(struct stored_ring);
    char *start = map_shared(fd, offset - lead_bytes, bytes);
    if (start)
        *batch = (struct batch){start, bytes, (struct stored_ring *)(start + lead_bytes)};
    return start != NULL;
}

struct stored_ring *store_add_ring(void)
{
    const uint32_t index = store.ring_count;
    if (index == RECORD_RINGS || (store.base->start.flags & RECORD_LOST_RINGS))
        return NULL;
    const uint64_t offset = record_ring_offset(RECORD_VERSION, index);
    struct batch *batch = &batches[index / BATCH_RINGS];
    const int fd = store.path[0] ? file_descriptor() : -1;
    int error = store.path[0] ? file_reserve(fd, offset, sizeof(struct stored_ring)) : 0;
    if (error == 0 && !batch->start && !map_batch(batch, fd, offset))
        error = errno;
    if (error != 0) {
        __atomic_fetch_or(&store.base->start.flags, RECORD_LOST_RINGS, __ATOMIC_RELAXED);
        if (store.path[0] && !settings()->record_is_temporary)
            message("the record %s can't grow: %s. The job runs on, and the calls of further "
                    "threads may only be counted.",
                    store.path, error_text(error));
        return NULL;
    }
    store.rings[index] = &batch->rings[index % BATCH_RINGS];
    STORE_PUBLISH(store.ring_count, index + 1);
    STORE_PUBLISH(store.base->ring_count, index + 1);
    return store.rings[index];
}

void store_leave(void)
{
    for (size_t i = 0; i < sizeof batches / sizeof *batches && batches[i].start; i++) {
        pages_unmap(batches[i].start, batches[i].bytes);
        batches[i].start = NULL;
    }
    store_unmap_base(store.base);
    descriptor_close(&store.file);
    store.base = NULL;
    store.ring_count = 0;
    store.path[0] = '\0';
}
