/*
 * How much spilled memory may stay mapped, and when to look again. The governor calls these once in
 * each round, with what it has observed. They read no clock and make no system call.
 */
#ifndef SPILLWAY_PLANNER_EVICTION_POLICY_H
#define SPILLWAY_PLANNER_EVICTION_POLICY_H

#include "planner/paging/constants.h"
#include "planner/paging/window.h"
#include "planner/pools/residency.h"

/* What one round leaves for the next. It starts as all zeroes. */
struct eviction_policy {
    struct rss_parts last_rss;
    uint64_t most_spilled_bytes;
    uint64_t last_thrashed_bytes; /* the replacement policy's count, a round ago */
    bool is_in_call;
    bool has_loop;               /* pages have arrived while that blocked call ran */
    uint64_t backlog_room_bytes; /* the largest backlog of late */
    uint64_t growth_room_bytes; /* the most that the program has lately mapped between two rounds */
    uint64_t last_evicted_bytes; /* the cache's count, a round ago */
    uint64_t last_active_ns;     /* when pages last arrived, or no blocked call ran */
};

struct round_observation {
    struct rss_parts rss;
    struct window window;
    uint64_t allowed_bytes;   /* from eviction_allowed_bytes() */
    uint64_t spilled_bytes;   /* all spilled memory, resident or not */
    uint64_t backlog_bytes;   /* unmapped, but not yet written and dropped from the page cache */
    uint64_t probation_bytes; /* unmapped, and left in the page cache in case they are in use */
    uint64_t ahead_bytes;     /* read ahead of a column walk, and not yet mapped */
    uint64_t now_ns;
};

/* What the window leaves for spill pages that no call has pinned. */
uint64_t eviction_allowed_bytes(const struct window *window, const struct rss_parts *rss);

/* Whether too much is resident, and too much of it is in chunks that we have not found yet. */
bool eviction_needs_full_scan(const struct round_observation *seen);

/* Where no page can be found, eviction is all or nothing. Whether it is time for all. */
bool eviction_is_due_blindly(const struct round_observation *seen);

/* The bytes to evict down to. It also tells the cache's policy how much room that is. */
uint64_t eviction_bound_bytes(struct eviction_policy *policy, struct residency *cache,
                              const struct round_observation *seen);

/* How much may be on probation, beside `bound_bytes` that are mapped. */
uint64_t eviction_most_probation_bytes(const struct round_observation *seen, uint64_t bound_bytes);

struct round_pace {
    uint64_t wait_ns; /* until the next round */
    bool is_behind;   /* eviction is, so reading ahead would only add to the excess */
};

/* Ends the round. `seen` has the backlog as the round's evictions left it. */
struct round_pace eviction_pace(struct eviction_policy *policy,
                                const struct round_observation *seen);

#endif
