/*
 * Reads ahead of a program that walks many columns at once, as a transposing copy does. Without
 * read-around it would wait for the disk once for every page.
 */
#ifndef SPILLWAY_PAGER_PREFETCH_H
#define SPILLWAY_PAGER_PREFETCH_H

#include "shim/spill/pool.h"

/* These three are called under the pager's lock. The first takes a new look at the chunk's pages.
 */
void prefetch_observe(struct chunk *chunk, const struct page_set *mapped);
void prefetch_reset(struct chunk *chunk, struct column_walk walk);
void prefetch_forget(struct chunk *chunk);

/* Starts reading part of a chunk, and does not wait. */
void prefetch_now(const struct chunk *chunk, uint64_t offset, uint64_t bytes);

bool prefetch_has_work(void);

/* Serves the request that has waited longest. One thread only. */
void prefetch_next(void);

void prefetch_after_fork_in_child(void);

#endif
