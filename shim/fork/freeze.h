/*
 * fork() without a copy. A pool is *frozen* by mapping its regions privately from the same file.
 * They are then swapped memory, which parent and child share until one of them writes, and the pool
 * is retired. Whatever can't be frozen stays a pool, and is copied.
 */
#ifndef SPILLWAY_FORK_FREEZE_H
#define SPILLWAY_FORK_FREEZE_H

/* Takes disks_lock(), which has to follow the pools' gate, and returns with it held. */
void freeze_pools_and_lock_disks(void);

#endif
