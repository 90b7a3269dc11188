/*
 * The residency cache: which ranges are in memory, and which goes next. Bookkeeping only; the
 * caller locks, and moves the data. An entry is embedded in whatever describes its range.
 */
#ifndef SPILLWAY_PLANNER_RESIDENCY_H
#define SPILLWAY_PLANNER_RESIDENCY_H

#include "planner/paging/replacement.h"

#include <stdint.h>

/* Records store it by value: append, never renumber. */
enum miss_reason { MISS_NEVER_LOADED, MISS_EVICTED, MISS_FREED, MISS_PARTLY_RESIDENT };

/* All zeroes is a range that was never loaded. */
struct resident_range {
    struct resident_range *older; /* pinned entries are off the list */
    struct resident_range *newer;
    struct history history;
    uint32_t bytes; /* 0 when not resident */
    uint32_t pins;
    enum miss_reason absence;
    bool pinned_before;
    bool is_preferred; /* more than one call has used it */
    bool is_cold;      /* the program has said so, and it is the first to leave */
};

struct residency {
    struct replacement policy;
    struct resident_range *oldest; /* by the latest arrival or use */
    struct resident_range *newest;
    /* The search for victims goes on from here, and takes those that are at least so far. */
    struct resident_range *hand;
    uint64_t least_distance;
    uint64_t search_time;    /* what has arrived since waits for the next search */
    uint64_t retained_bytes; /* pinned ones included */
    uint64_t pinned_bytes;
    uint64_t entries;
    uint64_t hits;
    uint64_t misses;
    uint64_t loaded_bytes;
    uint64_t avoided_bytes;
    uint64_t evictions;
    uint64_t evicted_bytes;
    enum miss_reason last_miss;
};

/* Notes how much of a range the program has brought in. One that has grown becomes the newest. */
void residency_observe(struct residency *cache, struct resident_range *range, uint32_t bytes);

/* Part of a range that is not pinned was evicted. The rest is in use, and becomes the newest. */
void residency_trim(struct residency *cache, struct resident_range *range, uint32_t left_bytes);

/* Keeps a range from eviction, counted as at least `bytes`. False if the caller has to load it. */
bool residency_pin(struct residency *cache, struct resident_range *range, uint32_t bytes);
void residency_unpin(struct residency *cache, struct resident_range *range);

void residency_mark_cold(struct residency *cache, struct resident_range *range, bool is_cold);

/* What to evict to bring the unpinned entries within the bound, or NULL. The newest always stays.
 */
struct resident_range *residency_victim(struct residency *cache, uint64_t bound_bytes);

/* Removes an unpinned entry. A freed range is forgotten, so that a reused one starts afresh. */
void residency_remove(struct residency *cache, struct resident_range *range, enum miss_reason why);

#endif
