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
/*
 * Keeps resident spill pages within the budget while the program runs its own loops. One thread
 * polls and unmaps, and never waits for the disk; a second writes and drops what was unmapped;
 * a third reads ahead.
 */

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
/*
 * Taking chunks out of memory, in two steps: unmapping, which never waits for the disk, and then
 * cleaning, which writes a chunk and drops it from the page cache.
 *
 * Between the two, a victim that was wholly resident is on *probation*. We can't see which mapped
 * pages are in use, so some victims are hot. Those come back from the page cache, and cost the disk
 * neither a write nor a read.
 */

/* The chunks were freed and unmapped, so there is nothing in them to evict. */
void eviction_forget(struct chunk_range freed);

/* ---- pager.c ---- */
/* All of the pager's state. The policy that acts on it is in planner/. */

/* The search for resident pages. */
struct scan {
    struct pagemap pagemap;
    struct chunk *frontiers[SCAN_FRONTIERS]; /* where the latest arrivals were */
    size_t next_frontier;
    uint64_t next_full_scan_ns;
    uint64_t fruitless_file_bytes; /* in RSS when the frontiers last had nothing new; or 0 */
    struct scan_yield last_full_scan;
    uint64_t emptied_rss_bytes; /* with no spill page and no workspace; for blind eviction */
};

/* Chunks that are unmapped and still in the page cache, in the order in which they were evicted. */
struct leaving {
    struct chunk *first;
    struct chunk *last;
    _Atomic uint64_t bytes;
};

struct prefetch_queue {
    uint64_t ahead_bytes;   /* in the walks of all chunks */
    uint64_t walked_chunks; /* in all regions, which share the window */
    atomic_size_t added;
    atomic_size_t served;
};

/* The band of the latest strided walk. */
struct band {
    struct strided_entries entries; /* the copy at which it starts */
    struct band_plan plan;
    const void *owner; /* tells its thread from others */
    uint64_t bytes;
    uint64_t end_ns; /* of the walk, unless another copy comes; UINT64_MAX while the band moves */
};

struct pager {
    /* For the next five and for every chunk. It is never held over I/O. */
    struct lock lock;
    struct residency cache;
    struct leaving probation; /* see eviction.c */
    struct leaving backlog;   /* these wait to be written and dropped */
    struct prefetch_queue prefetch;
    struct band band;

    /* For the next two. It is held for a whole round of the governor. */
    struct lock round_lock;
    struct scan scan;
    struct eviction_policy policy;

    struct service unmapper;
    struct service cleaner;
    struct service reader;
    pthread_once_t workers_made;
    void (*periodic_task)(void);

    /* What the threads tell each other. */
    _Atomic uint64_t cleaned_bytes;  /* all that ever left the backlog */
    _Atomic uint64_t returned_bytes; /* the replacement policy's count */
    atomic_bool has_evicted;         /* since the last tidying */
    atomic_bool is_behind;           /* by the last round's pace */
    atomic_bool is_idle;             /* nothing was spilled when the unmapper last looked */
    atomic_bool program_is_over;
    _Atomic uint64_t most_spilled_bytes; /* that the unmapper has been woken for lately */
};

extern struct pager pager;

static inline void pager_lock(void)
{
    lock_take(&pager.lock);
}

static inline void pager_unlock(void)
{
    lock_release(&pager.lock);
}

/* ---- read_around.c ---- */
/* Gives the kernel the advice that planner/pools/read_around_policy.c chooses for each region. */

/* These two take the pager's lock. Beginning again takes in the chunks that a region grew by. */
void read_around_begin(struct chunk_range region);
void read_around_end(struct chunk_range region);

/* The rest are called under it. */

/* Gives the kernel a region's advice again, after its mapping was replaced. */
void read_around_restore(const struct chunk *region);

/* ---- strided_walk.c ---- */
/* Keeps the band of a strided walk in memory, as planner/pools/band.c describes. All of it is
 * advice. */

/* The thread is about to copy these entries. Under the re-entry guard, and no lock. */
void strided_walk_expect(const struct strided_entries *entries);

#endif
