/*
 * A block is admitted to a full heap because it can be swapped. If an obstacle then ends the swap
 * for good, such blocks move to disk where they lie: an *overlay* is a pool that is mapped over the
 * whole pages of some neighbouring blocks, and has ceded all between them. The blocks stay the
 * heap's, and get anonymous pages back before the heap sees them again.
 */
#ifndef SPILLWAY_ALLOC_OVERLAY_H
#define SPILLWAY_ALLOC_OVERLAY_H

#include "shim/budget/spilled.h"
#include "shim/spill/pool.h"

/*
 * Moves what the heap would not have been given with no pause. If a device or the kernel may be
 * writing to resident pages, those stay. Under the re-entry guard and no lock.
 */
void overlays_make(void);

/*
 * The same for one block, while the swap goes on. `is_wanted` has the last word, once the program's
 * other threads have stopped. False if the block has no overlay afterwards.
 */
bool overlay_make(const void *block, bool (*is_wanted)(const void *block));

/* Under disks_lock(), for a block that is being freed. `pool` is NULL if a fork has frozen it. */
void overlay_lift(struct pool *pool, const struct region *region);

#endif
