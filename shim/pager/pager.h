/* All of the pager's state. The policy that acts on it is in planner/. */
#ifndef SPILLWAY_PAGER_PAGER_H
#define SPILLWAY_PAGER_PAGER_H

#include "planner/pools/band.h"
#include "planner/pools/eviction_policy.h"
#include "planner/pools/scan_policy.h"
#include "shim/os/proc/pagemap.h"
#include "shim/os/threads/lock.h"
#include "shim/os/threads/service.h"
#include "shim/spill/chunk.h"

#include <stdatomic.h>

enum { PREFETCH_QUEUE_LENGTH = 1024 };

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
    struct leaving probation; /* see eviction.h */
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

#endif
