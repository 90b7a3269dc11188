/* What the files of shim/pager share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_PAGER_INTERNAL_H
#define SPILLWAY_PAGER_INTERNAL_H

#include "shim/pager/pager.h"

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
    /* It guards the fields in this group, and every chunk. It is never held over I/O. */
    struct lock lock;
    struct residency cache;
    struct leaving probation; /* these may still come back */
    struct leaving backlog;   /* these wait to be written and dropped */
    struct prefetch_queue prefetch;
    struct band band;

    /* It guards `scan` and `policy`, and is held for a whole round of the governor. */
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

/* ---- eviction.c ---- */
/*
 * Taking chunks out of memory, in two steps: unmapping, which never waits for the disk, and then
 * cleaning, which writes a chunk and drops it from the page cache.
 *
 * Between the two, a victim that was wholly resident is on *probation*. We can't see which mapped
 * pages are in use, so some victims are hot. Those come back from the page cache, and cost the disk
 * neither a write nor a read.
 */

/* Unmaps what victims_evict() chooses. True if anything went. */
bool evict_down_to(uint64_t bound_bytes);

/*
 * Under the round's lock and the pager's. Leaves an unpinned chunk of a strided walk with only
 * those of its pages that are in `needed`.
 */
void evict_all_but(struct chunk *chunk, struct page_set needed);

/* Unmaps every unpinned chunk, listed or not. The unlisted ones hold about `unfound_bytes`. */
void evict_blindly(uint64_t unfound_bytes);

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

/* ---- footprint.c ---- */
/* The memory that it takes to have some matrices resident where they lie, a chunk at a time. */

/* Visits each chunk that any of the ranges touches, once. Set only `ranges` and `count`. */
struct chunk_walk {
    const struct pin_range *ranges;
    unsigned count;
    unsigned index; /* of the first range that touches `chunk` */
    struct chunk *chunk;
};

/* False after the last. */
bool next_chunk(struct chunk_walk *walk);

/* What the ranges need of one chunk. */
struct chunk_need {
    uint32_t bytes; /* resident once the need is met */
    bool is_whole;
    uint64_t pages[CHUNK_MOST_PAGES / 64]; /* a bit for each one touched, unless `is_whole` */
};

/* Takes the pager's lock, and may ask the kernel. */
struct chunk_need chunk_need_of(const struct chunk_walk *walk);

static inline bool needs_page(const struct chunk_need *need, size_t page)
{
    return need->pages[page / 64] >> page % 64 & 1U;
}

/* ---- prefetch.c ---- */
/*
 * Reads ahead of a program that walks many columns at once, as a transposing copy does. Without
 * read-around it would wait for the disk once for every page.
 */

/* Each is called under the pager's lock. Observing takes a new look at the chunk's pages. */
void prefetch_observe(struct chunk *chunk, const struct page_set *mapped);
void prefetch_reset(struct chunk *chunk, struct column_walk walk);
void prefetch_forget(struct chunk *chunk);

/* Starts reading part of a chunk, and does not wait. */
void prefetch_now(const struct chunk *chunk, uint64_t offset, uint64_t bytes);

bool prefetch_has_work(void);

/* Serves the request that has waited longest. One thread only. */
void prefetch_next(void);

void prefetch_after_fork_in_child(void);

/* ---- read_around.c ---- */
/* The caller holds the pager's lock. */

/* The program brought in more of this chunk. Its walk has not been told yet. */
void read_around_observe(struct chunk *chunk, uint32_t grown_bytes, const struct page_set *mapped);

/* A call is about to read the chunk whole. Read-around stays off under a strided loop. */
void read_around_expect_pass(struct chunk *chunk);

/* A strided walk is about to take a few of the chunk's pages. */
void read_around_expect_walk(struct chunk *chunk);

/* ---- resident_scan.c ---- */
/*
 * Finds the spill pages that the program has touched, since we can't see it touch them. RSS says
 * how much there is to find. The search starts beside the last arrivals, and scans all only if
 * needed. The caller holds the lock of the governor's round.
 */

/* A `thorough` search scans all however recently the last one did. */
struct rss_parts resident_scan(bool thorough);

/* No spill page is mapped just now, except pinned ones. A blind search counts from here. */
void resident_scan_note_emptied(void);

void resident_scan_after_fork_in_child(void);

/* ---- strided_walk.c ---- */
/* The caller holds the pager's lock. */

/* Whether the chunk is part of a walk that is going on, so that its pages need no judging. */
bool strided_walk_covers(const struct chunk *chunk, uint64_t now_ns);

/*
 * The bytes to evict down to during a walk, after which its band would be the last to go. It is
 * `usual_bytes` if none is going on.
 */
uint64_t strided_walk_bound_bytes(uint64_t usual_bytes, const struct round_observation *seen);

#endif
