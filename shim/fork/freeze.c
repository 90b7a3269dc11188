#include "shim/fork/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/pause/pause.h"
#include "shim/swap/maps/maps.h"

#include <pthread.h>
#include <sys/resource.h>

/* Each region may come to need a mapping of its own, and a process has only so many. */
enum { MOST_REGIONS = 4096 };

/* The other places are kept for the files that the helpers make, here and in descendants. */
enum { MOST_FROZEN_FILES = SWAP_FILES_MOST / 4 * 3 };

struct frozen_file {
    struct spill_file file;
    struct handover handover;
    uintptr_t base;
};

/* One thread at a time closes the pools' gate. It comes before disks_lock(), and goes after it. */
static pthread_mutex_t freezing = PTHREAD_MUTEX_INITIALIZER;

/* `ulimit -d` counts private mappings, and so is met only by pools. */
static bool data_is_limited(void)
{
    struct rlimit data;
    return getrlimit(RLIMIT_DATA, &data) != 0 || data.rlim_cur != RLIM_INFINITY;
}

/*
 * A debugger or a device may have come since the helper last looked, and only a pause shows that.
 * Frozen memory could then never leave, and a thread that waits on a futex in a pool would never be
 * woken: it takes the pause after the freeze to make it wait on the new mapping.
 */
static bool can_still_swap(void)
{
    swap_tidy();
    return helper_pid() != 0 && swap_state.obstacle == OBSTACLE_NONE;
}

static bool has_place_for_file(void)
{
    size_t listed = 0;
    for (size_t i = 0; i < SWAP_FILES_MOST; i++)
        listed += swapped_file_at(i)->anchor != 0;
    return listed < MOST_FROZEN_FILES;
}

static bool freeze(struct pool *pool, struct frozen_file *frozen)
{
    if (pool->live_bytes == 0 || pool->space.live_count > MOST_REGIONS ||
        (page_marks_in(pool, pool->base, pool->bytes) & PAGE_WIPED_ON_FORK) ||
        !has_place_for_file())
        return false;
    /* First, since the helper may see the new mapping at once, and would count it as swapped. */
    record_frozen((int64_t)pool->live_bytes);
    const int index = private_mapping_replace(pool);
    if (index < 0) {
        record_frozen(-(int64_t)pool->live_bytes);
        return false;
    }
    *frozen = (struct frozen_file){pool->file,
                                   {.file = index,
                                    .descriptor = pool->file.cached,
                                    .disk = pool->disk,
                                    .disk_bytes = pool->disk_bytes,
                                    .end = pool->used_chunks * CHUNK_BYTES},
                                   (uintptr_t)pool->base};
    regions_retire_pool(pool);
    return true;
}

/* Flushes the file and hands it over. No page can become dirty now, so no later write can fail. */
static void settle(struct frozen_file *frozen)
{
    spill_file_flush(&frozen->file);
    swap_disks_hand_over(&frozen->handover);
    if (!swap_summary().can_swap || helper_pid() == 0) {
        futex_waiters_wake(&frozen->file, frozen->base, frozen->handover.end);
        MESSAGE_ONCE("spilled memory is now mapped privately, since nothing else would be safe "
                     "from a fork or a raw call. With no pause, what the program writes to it "
                     "stays in memory.");
    }
    spill_file_close(&frozen->file);
}

/* With the gate closed and the lock taken. It opens the gate. */
static void freeze_range(const void *start, uint64_t bytes)
{
    static struct frozen_file frozen[POOLS_MOST];
    spares_release_all();
    size_t count = 0;
    for (size_t i = 0; i < pool_count(); i++) {
        struct pool_piece piece = pool_pieces(pool_at(i), start, bytes);
        count += next_own_piece(&piece) && freeze(pool_at(i), &frozen[count]);
    }
    pool_gate_open();
    for (size_t i = 0; i < count; i++)
        settle(&frozen[i]);
}

void freeze_pools_and_lock_disks(void)
{
    pthread_mutex_lock(&freezing);
    disks_lock();
    if (spilled_total_bytes() == 0) /* without the lock, a block could spill just after the test */
        return;
    disks_unlock();
    const bool is_closed = swap_summary().can_swap && !data_is_limited() && can_still_swap() &&
                           pool_gate_close(VISIT_BRIEF);
    disks_lock();
    if (is_closed)
        freeze_range(NULL, UINTPTR_MAX);
}

void freeze_end(void)
{
    disks_unlock();
    pthread_mutex_unlock(&freezing);
}

static bool holds_data(const void *start, uint64_t bytes)
{
    for (size_t i = 0; i < pool_count(); i++) {
        struct pool_piece piece = pool_pieces(pool_at(i), start, bytes);
        if (pool_at(i)->live_bytes > 0 && next_own_piece(&piece))
            return true;
    }
    return false;
}

bool freeze_pools_at_any_cost(const void *start, uint64_t bytes)
{
    if (pool_count() == 0)
        return true;
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    pthread_mutex_lock(&freezing);
    const bool is_closed = pool_gate_close(VISIT_FOR_CALL);
    disks_lock();
    if (is_closed) {
        /* A child that is not told of the fork would carve its next region out of those too. */
        regions_retire_empty_pools();
        freeze_range(start, bytes);
    }
    const bool is_frozen = !holds_data(start, bytes);
    freeze_end();
    reentry_guard_end(guard);
    signal_hold_end();
    return is_frozen;
}

static bool move_pools_to_memory(void)
{
    pthread_mutex_lock(&freezing);
    const bool is_closed = pool_gate_close(VISIT_FOR_CALL);
    bool are_moved = is_closed;
    for (size_t i = 0; is_closed && i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        const uint64_t bytes = pool->used_chunks * CHUNK_BYTES;
        if (pool->live_bytes == 0)
            continue;
        are_moved &= spilled_pages_make_private(pool->base, bytes);
        futex_waiters_wake(&pool->file, (uintptr_t)pool->base, bytes);
    }
    if (is_closed)
        pool_gate_open();
    pthread_mutex_unlock(&freezing);
    return are_moved;
}

/* Tries a new mapping. One that replaces another may pass `ulimit -d`, and later ones then fail. */
static bool has_room_for_pools(void)
{
    const uint64_t bytes = spilled_total_bytes();
    if (bytes == 0 || !data_is_limited())
        return true;
    void *room = pages_map(bytes);
    pages_unmap(room, bytes);
    return room != NULL;
}

bool freeze_pools_for_raw_code(bool may_discard)
{
    signal_hold_begin();
    disks_lock(); /* this waits for a region that is being carved out, which is the last */
    disks_unlock();
    const bool is_safe =
        has_room_for_pools() &&
        ((!may_discard && freeze_pools_at_any_cost(NULL, UINTPTR_MAX)) || move_pools_to_memory());
    signal_hold_end();
    return is_safe;
}
