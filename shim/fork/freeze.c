#include "shim/fork/freeze.h"

#include "shim/alloc/regions.h"
#include "shim/alloc/reservations.h"
#include "shim/budget/swap_footing.h"
#include "shim/fork/private_mapping.h"
#include "shim/pause/helper.h"
#include "shim/spill/pool_gate.h"
#include "shim/swap/requests.h"
#include "shim/swap/shared_state.h"
#include "shim/swap/swap_disks.h"
#include "shim/swap/swapped.h"

#include <sys/resource.h>

/* Each region may come to need a mapping of its own, and a process has only so many. */
enum { MOST_REGIONS = 4096 };

/* The other places are kept for the files that the helpers make, here and in descendants. */
enum { MOST_FROZEN_FILES = SWAP_FILES_MOST / 4 * 3 };

struct frozen_file {
    struct spill_file file;
    struct bequest bequest;
};

/* `ulimit -d` counts private mappings, and so is met only by pools. */
static bool may_freeze(void)
{
    struct rlimit data;
    return spilled_total_bytes() > 0 && swap_footing().can_swap &&
           getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur == RLIM_INFINITY;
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
    if (pool->live_bytes == 0 || pool->space.live_count > MOST_REGIONS || pool->borrowed ||
        !has_place_for_file())
        return false;
    const int index = private_mapping_replace(pool);
    if (index < 0)
        return false;
    *frozen = (struct frozen_file){pool->file,
                                   {.file = index,
                                    .descriptor = pool->file.cached,
                                    .disk = pool->disk,
                                    .disk_bytes = pool->disk_bytes,
                                    .end = pool->used_chunks * CHUNK_BYTES}};
    regions_retire_pool(pool);
    return true;
}

/* No page of the file can become dirty any more, so no write can fail after this one. */
static void settle(struct frozen_file *frozen)
{
    spill_file_flush(&frozen->file);
    swap_disks_bequeath(&frozen->bequest);
    spill_file_close(&frozen->file);
}

void freeze_pools_and_lock_disks(void)
{
    static struct frozen_file frozen[POOLS_MOST];
    const bool is_closed = may_freeze() && can_still_swap() && pool_gate_close();
    disks_lock();
    if (!is_closed)
        return;
    spares_release_all();
    size_t count = 0;
    for (size_t i = 0; i < pool_count(); i++)
        count += freeze(pool_at(i), &frozen[count]);
    pool_gate_open();
    for (size_t i = 0; i < count; i++)
        settle(&frozen[i]);
}
