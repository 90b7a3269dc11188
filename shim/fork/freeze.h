/*
 * fork() without a copy. A pool is *frozen* by mapping its regions privately from the same file.
 * They are then swapped memory, which parent and child share until one of them writes, and the pool
 * is retired. Whatever can't be frozen stays a pool, and is copied.
 */
#ifndef SPILLWAY_FORK_FREEZE_H
#define SPILLWAY_FORK_FREEZE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Freezes what it can, if the memory can be swapped afterwards. It takes disks_lock(), which has to
 * follow the pools' gate, and holds it until freeze_end().
 */
void freeze_pools_and_lock_disks(void);
void freeze_end(void);

/*
 * For when no copy would be right. Freezes the pools that the range touches, even if the pages that
 * the program writes to can then never leave memory again. False if one is left that holds data.
 */
bool freeze_pools_at_any_cost(const void *start, uint64_t bytes);

/*
 * For code with raw calls that arrives after a spill. A discard would bring back a frozen page's
 * old bytes, so then the data moves to memory. It does so too where a pool can't be frozen.
 * False if some of it is still shared.
 */
bool freeze_pools_for_raw_code(bool may_discard);

#endif
