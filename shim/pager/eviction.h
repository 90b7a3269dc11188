/*
 * Taking chunks out of memory, in two steps: unmapping, which never waits for the disk, and then
 * cleaning, which writes a chunk and drops it from the page cache.
 *
 * Between the two, a victim that was wholly resident is on *probation*. We can't see which mapped
 * pages are in use, so some victims are hot. Those come back from the page cache, and cost the disk
 * neither a write nor a read.
 */
#ifndef SPILLWAY_PAGER_EVICTION_H
#define SPILLWAY_PAGER_EVICTION_H

#include "shim/spill/pool.h"

/*
 * Unmaps the oldest chunks until the unpinned ones are within the bound. One in a column walk first
 * loses only the pages that the walk has finished with. True if anything went.
 */
bool evict_down_to(uint64_t bound_bytes);

/*
 * Under the round's lock and the pager's. Leaves an unpinned chunk of a strided walk with only
 * those of its pages that are in `needed`.
 */
void evict_all_but(struct chunk *chunk, struct page_set needed);

/* Unmaps every unpinned chunk, listed or not. The unlisted ones hold about `unfound_bytes`. */
void evict_blindly(uint64_t unfound_bytes);

/* The chunks were freed and unmapped, so there is nothing in them to evict. */
void eviction_forget(struct chunk_range freed);

/* What is on probation, and has not come back. */
uint64_t eviction_probation_bytes(void);

/* Moves the oldest chunks on probation to the backlog, until at most so much is left. */
void eviction_limit_probation(uint64_t most_bytes);

/* What is unmapped and waits to be cleaned. */
uint64_t eviction_backlog_bytes(void);

/* Cleans the first chunk of the backlog. False if there was none. */
bool eviction_clean(void);

/* Cleans as much as is in the backlog now. Other threads may keep adding to it. */
void eviction_clean_backlog(void);

/* Drops what the kernel read ahead, or kept for us earlier, and nobody has mapped. */
void eviction_tidy(void);

/* Under the pager's lock. The child has nothing mapped yet. */
void eviction_after_fork_in_child(void);

#endif
