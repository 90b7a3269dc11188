/*
 * Reads ahead of a program that walks many columns at once, as a transposing copy does. Without
 * read-around it would wait for the disk once for every page.
 */
#ifndef SPILLWAY_PAGER_PREFETCH_H
#define SPILLWAY_PAGER_PREFETCH_H

#include "shim/spill/pool.h"

/*
 * The program brought in more of a chunk that has no read-around; or the chunk was evicted, and
 * with it the pages that the columns had reached. Under the pager's lock.
 */
void prefetch_consider(struct chunk *chunk);

bool prefetch_has_work(void);

/* Serves the chunk that has waited longest. One thread only. True if it read ahead. */
bool prefetch_next(void);

void prefetch_after_fork_in_child(void);

#endif
