/*
 * Whether another thread may have touched a pool during a fork's copy, which would give the child a
 * state that never existed. Where the other threads can be stopped, they are. Otherwise every page
 * of the pools is unmapped first, and one that is mapped afterwards shows an *intrusion*. That is
 * also done for a fork that is open to signals, since a handler may run on the forking thread.
 *
 * The caller holds the locks that fork_prepare() takes, so the pager unmaps nothing meanwhile, and
 * no blocked call can begin or end.
 */
#ifndef SPILLWAY_FORK_INTRUSION_H
#define SPILLWAY_FORK_INTRUSION_H

#include <stdbool.h>

void intrusion_watch_begin(void);
void intrusion_watch_end(void);

/* Exact. It is true as well if that can't be told. */
bool intrusion_is_possible(void);

/* The same, but it looks only as often as it can afford to, and is false in between. */
bool intrusion_is_known(void);

#endif
