/*
 * How hard to search for pages that the program has brought in. A pass in order is cheap to follow
 * from where it last was. Scattered access can be found only by looking at every chunk, so that
 * waits until each look is likely to find several pages.
 */
#ifndef SPILLWAY_PLANNER_SCAN_POLICY_H
#define SPILLWAY_PLANNER_SCAN_POLICY_H

#include "planner/paging/constants.h"

#include <stdbool.h>

/* What the last full scan found. */
struct scan_yield {
    uint64_t partial_chunks; /* resident in part, so that each full scan must read their pages */
    uint64_t growing_chunks; /* of those, the ones that had grown */
};

/* Whether the places of the latest arrivals are likely to have the next ones. */
static inline bool scan_follows_frontiers(const struct scan_yield *last)
{
    return last->growing_chunks <= (uint64_t)2 * SCAN_FRONTIERS;
}

/* How much must be missing from the residency cache for a full scan to be worth its time. */
static inline uint64_t scan_least_for_full_scan(const struct scan_yield *last,
                                                uint64_t spilled_bytes, uint64_t margin_bytes)
{
    /* Looking at a chunk takes about as long as the program does to fault in a KiB. */
    const uint64_t bytes =
        max_u64(spilled_bytes / CHUNK_BYTES * KIB, last->partial_chunks * PARTIAL_CHUNK_BYTES);
    return max_u64(SCAN_NOISE_BYTES, min_u64(bytes, margin_bytes / 4));
}

#endif
