/* Spilled memory, handed out in regions whose disk space is already reserved. */
#ifndef SPILLWAY_ALLOC_REGIONS_H
#define SPILLWAY_ALLOC_REGIONS_H

#include "shim/budget/spilled.h"
#include "shim/spill/disks.h"
#include "shim/spill/pool.h"

/* From this size up, a region has chunks and paging advice to itself. */
#define LARGE_REGION_BYTES (UINT64_C(8) << 20)

/*
 * False if no disk will take it; `search` then says why. With `wants_zeroes`, the caller will clear
 * the region unless it is `zeroed`.
 */
bool region_take(uint64_t bytes, bool wants_zeroes, struct region *region,
                 struct disk_search *search);

/* These three are never called under a lock. */
void region_give_back(const struct region *region);

/* Grows a region where it lies, if it can. */
bool region_extend(struct region *region, uint64_t bytes);

/* Undoes what the program did to the pages from `tail` on. False if they can't be used again. */
bool region_reset_tail(const struct region *region, char *tail);

/* Puts a spill file under whole chunks of static memory, keeping what they hold. */
bool region_replace(char *start, uint64_t bytes, struct disk_search *search);

/*
 * Under the lock, with the pools' gate closed, once the pool is mapped privately. Its regions are
 * *frozen* from now on: they belong to no pool, can't grow, and are unmapped when they are freed.
 */
void regions_retire_pool(struct pool *pool);

/* With the same held: gives up the pools that have no region, and their files. */
void regions_retire_empty_pools(void);

/* Under the lock, for a region that has just been put in the pool. */
void regions_count_in(struct pool *pool, uint64_t bytes);

/* Gives back the spares that no region has taken for a while. */
void regions_release_unused(void);

#endif
