/*
 * What is known about the pages of spilled memory, a chunk at a time. All of it is advice: pools
 * stay mapped for the life of the process, so acting on a stale chunk costs time and never data.
 */
#ifndef SPILLWAY_SPILL_CHUNK_H
#define SPILLWAY_SPILL_CHUNK_H

#include "planner/chunks.h"
#include "planner/residency.h"

#include <pthread.h>

struct pool;

/* How a region that has chunks to itself is being read. Kept in its first chunk. */
struct pattern {
    uint64_t arrived_bytes; /* since read-around was last switched on */
    uint64_t settled_ns;    /* it stays off until then */
    uint32_t chunks;
    uint8_t patience; /* doubles the bytes between probes, for each probe that found nothing */
    bool read_around;
};

struct chunk {
    struct resident_range range; /* first, so that a range leads back to its chunk */
    struct pool *pool;
    struct chunk *region; /* its region's first chunk; NULL if it is free or shared */
    struct chunk *next_leaving;
    uint32_t leaving_bytes; /* unmapped, but maybe still in the page cache */
    uint32_t burst_bytes;   /* what arrived without a pause, up to `grown_ns` */
    uint64_t grown_ns;
    uint64_t spare_since_ns; /* 0 unless it is spare. This belongs to reservations.c */
    bool being_written;
    bool awaits_prefetch;
    uint8_t column_ends[CHUNK_BYTES / (4 * KIB) / 8]; /* a bit for each page; see prefetch.c */
    struct pattern pattern;
};

struct paging {
    pthread_mutex_t lock; /* for this and every chunk. Taken last, and never held over I/O */
    struct residency cache;
};

extern struct paging paging;

static inline struct chunk *chunk_of(struct resident_range *range)
{
    return (struct chunk *)range;
}

#endif
