/*
 * Keeps resident spill pages within the budget while the program runs its own loops. One thread
 * polls and unmaps, and never waits for the disk; a second writes and drops what was unmapped;
 * a third reads ahead.
 */
#ifndef SPILLWAY_PAGER_GOVERNOR_H
#define SPILLWAY_PAGER_GOVERNOR_H

#include "shim/os/proc/pagemap.h"
#include "shim/spill/pool.h"

/* Has the writing thread call `run` some twenty times a second. Call it before anything spills. */
void governor_set_periodic_task(void (*run)(void));

/* Starts the threads if anything is spilled, or has them look again. Never under a lock. */
void governor_wake(void);

/* The same for a new region, unless they have lately seen as much spilled. */
void governor_note_region(void);

/* Gives them open files, which they close if they have their own. */
void governor_take_pagemap(struct pagemap pagemap);

/* Does their work on this thread: on return, what calls have leased is really free. */
void governor_make_room(void);

/* With the pools' gate closed: afterwards the pager has no pointer to any of the pool's chunks. */
void governor_forget_pool(const struct pool *pool);

/* Taken after the table of allocations, and before the pager's lock. */
void governor_before_fork(void);
void governor_after_fork_in_parent(void);
void governor_after_fork_in_child(void);

#endif
