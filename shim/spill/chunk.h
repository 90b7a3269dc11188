/*
 * What is known about the pages of spilled memory, a chunk at a time. All of it is advice: a pool
 * stays mapped while anyone is within its gate, so acting on a stale chunk costs time and never
 * data.
 */
#ifndef SPILLWAY_SPILL_CHUNK_H
#define SPILLWAY_SPILL_CHUNK_H

#include "planner/paging/column_walk.h"
#include "planner/pools/read_around_policy.h"
#include "planner/pools/residency.h"
#include "shim/os/pages.h"

struct pool;

enum write_progress { WRITE_PUT_OFF, WRITE_NOT_STARTED, WRITE_STARTED, WRITE_FINISHED };

struct chunk {
    struct resident_range range; /* first, so that a range leads back to its chunk */
    struct pool *pool;
    struct chunk *region; /* its region's first chunk; NULL if it is free or shared */
    struct chunk *next_leaving;
    uint32_t leaving_bytes; /* unmapped, but maybe still in the page cache */
    struct chunk_growth growth;
    uint64_t spare_since_ns;            /* 0 unless it is spare. This belongs to reservations.c */
    enum write_progress write_progress; /* while it is leaving */
    struct column_walk walk;
    /* These two are of the region, in its first chunk. */
    struct read_around read_around;
    bool is_walked_backward;
};

static inline struct chunk *chunk_of(struct resident_range *range)
{
    return (struct chunk *)range;
}

/* Where a run of pages lies in its chunk. */
static inline uint64_t run_offset(struct page_run run)
{
    return (uint64_t)run.first * page_bytes();
}

static inline uint64_t run_bytes(struct page_run run)
{
    return (uint64_t)(run.end - run.first) * page_bytes();
}

#endif
