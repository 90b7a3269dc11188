/*
 * The pools' pager: it keeps the resident pages of spilled memory within the budget, reads ahead,
 * and pins a call's operands. This folder owns its three threads and what is known of each chunk.
 * All that it does is advice, so a mistake costs time and never data.
 */
#ifndef SPILLWAY_PAGER_PAGER_H
#define SPILLWAY_PAGER_PAGER_H

#include "shim/os/threads/threads.h"
#include "shim/spill/spill.h"

/* ---- governor.c ---- */
/* One thread polls and unmaps, and never waits for the disk. One writes, and one reads ahead. */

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

/* ---- pin.c ---- */
/* Spilled memory that a call uses where it lies. Addresses that are not spilled are ignored. */

#define PINNED_MOST 3

/* A matrix's bytes: evenly spaced strips, or one unbroken run if `stride_bytes` is 0. */
struct pin_range {
    const void *start;
    uint64_t bytes; /* from the first to the last */
    uint64_t strip_bytes;
    uint64_t stride_bytes;
};

/* Keeps the ranges from eviction, makes room, and loads what is missing. The caller leased them. */
void pin_all(const struct pin_range *ranges, unsigned count);

/* Takes the very ranges that one pin_all() was given. */
void unpin_all(const struct pin_range *ranges, unsigned count);

/*
 * What pinning them takes. That is whole chunks, except for short strips far apart, such as a
 * corner of a large array, in a region that is read a page at a time. Never under a lock.
 */
uint64_t pin_footprint_bytes(const struct pin_range *ranges, unsigned count);

/* Whether any of the bytes are spilled. Takes no lock. */
bool is_spilled(const void *start, uint64_t bytes);

/* The program has said that it is done with this memory, or has taken that back. */
void mark_range_cold(const void *start, uint64_t bytes, bool is_cold);

/* ---- eviction.c ---- */

/* The chunks were freed and unmapped, so there is nothing in them to evict. */
void eviction_forget(struct chunk_range freed);

/* ---- pager.c ---- */

/* Before main: lets the swap's helper read how far behind the pager is. */
void pager_share_counters(void);

/* Once the round's lock is taken, any eviction that had already chosen its pages is over. */
void pager_lock_round(void);
void pager_unlock_round(void);

/* Under the round's lock: true if any of the chunk's own pages is mapped, or if in doubt. */
bool chunk_may_be_mapped(const struct chunk *chunk);

/* Under disks_lock(): how much of the spare chunks is resident. */
uint64_t pager_resident_spare_bytes(void);

/* ---- read_around.c ---- */
/* Gives the kernel the advice that planner/pools/read_around_policy.c chooses for each region. */

/* Both take the pager's lock. Beginning again takes in the chunks that a region grew by. */
void read_around_begin(struct chunk_range region);
void read_around_end(struct chunk_range region);

/* Under the pager's lock: repeats a region's advice, after its mapping was replaced. */
void read_around_restore(const struct chunk *region);

/* ---- strided_walk.c ---- */
/* Keeps the band of a strided walk in memory. planner/pools/pools.h explains both. */

/* The thread is about to copy these entries. Under the re-entry guard, and no lock. */
void strided_walk_expect(const struct strided_entries *entries);

#endif
