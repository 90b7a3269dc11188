/*
 * The kernel names a futex in a shared mapping by its file, and one in a private mapping by its
 * address. So a thread that waits in a pool when that is frozen would never hear its waker. A pause
 * has every thread wait anew. Where there is none, such threads are found in /proc and woken. A
 * waiter has to allow for waking with no cause.
 */
#ifndef SPILLWAY_FORK_FUTEX_WAITERS_H
#define SPILLWAY_FORK_FUTEX_WAITERS_H

#include "shim/spill/spill_file.h"

/* `file` was mapped shared at `base`, for `bytes`, until just now. */
void futex_waiters_wake(const struct spill_file *file, uintptr_t base, uint64_t bytes);

#endif
