/* What the files of shim/fork share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_FORK_INTERNAL_H
#define SPILLWAY_FORK_INTERNAL_H

#include "shim/fork/fork.h"

/* ---- fork_copies.c ---- */
/*
 * A copy of every pool that is not frozen, so that after fork() parent and child each have their
 * own data. The parent makes it just after the fork, while the child waits. It is good only if no
 * other thread has touched a pool since the fork, which would be an intrusion (below).
 *
 * All but fork_copies_reserve() run with the locks that fork_prepare() takes.
 */

enum copy_outcome {
    COPY_PENDING,
    COPY_MADE,     /* or none is needed */
    COPY_FAILED,   /* which has been explained */
    COPY_DISTURBED /* by another thread, so a new fork may do better */
};

/* Before the fork, and under disks_lock() alone: makes the files, and reserves their space. */
void fork_copies_reserve(void);

/* The last thing before the fork. */
void fork_copies_begin(void);

/* In the parent: fills the files, and tells the child how that went. */
enum copy_outcome fork_copies_make(void);

/* In the child: waits for the copies, and maps them. False if there are none. */
bool fork_copies_adopt(void);

/* ---- freeze.c ---- */
/*
 * fork() without a copy. A pool is *frozen* by mapping its regions privately from the same file.
 * They are then swapped memory, which parent and child share until one of them writes, and the pool
 * is retired. Whatever can't be frozen stays a pool, and is copied.
 */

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

/* ---- futex_waiters.c ---- */
/*
 * The kernel names a futex in a shared mapping by its file, and one in a private mapping by its
 * address. So a thread that waits in a pool when that is frozen would never hear its waker. A pause
 * has every thread wait anew. Where there is none, such threads are found in /proc and woken. A
 * waiter has to allow for waking with no cause.
 */

/* `file` was mapped shared at `base`, for `bytes`, until just now. */
void futex_waiters_wake(const struct spill_file *file, uintptr_t base, uint64_t bytes);

/* ---- intrusion.c ---- */
/*
 * Whether another thread may have touched a pool during a fork's copy, which would give the child a
 * state that never existed. Where the other threads can be stopped, they are. Otherwise every page
 * of the pools is unmapped first, and one that is mapped afterwards shows an *intrusion*. That is
 * also done for a fork that is open to signals, since a handler may run on the forking thread.
 *
 * The caller holds the locks that fork_prepare() takes, so the pager unmaps nothing meanwhile, and
 * no blocked call can begin or end.
 */

void intrusion_watch_begin(void);
void intrusion_watch_end(void);

/* Exact. It is true as well if that can't be told. */
bool intrusion_is_possible(void);

/* The same, but it looks only as often as it can afford to, and is false in between. */
bool intrusion_is_known(void);

#endif
