/* The helper's cheap view between surveys: RSS, how fast it grows, and how high it may go. */
#ifndef SPILLWAY_SWAP_METER_H
#define SPILLWAY_SWAP_METER_H

#include "planner/paging/swap_bounds.h"
#include "shim/os/proc/pagemap.h"
#include "shim/swap/helper/survey.h"
#include "shim/swap/helper/swapper.h"

struct meter {
    const struct survey *survey; /* the latest */
    struct pager_counters pager;
    long statm_fd;
    struct resident last;
    uint64_t last_ns;
    uint64_t growth_bytes_per_ms;
    struct recent_traffic traffic;
    uint64_t pool_returned_bytes;
    uint64_t faded_ns;
    uint64_t demand_bytes; /* resident or swapped, at the last pause for a lack of room */
    bool is_settled;       /* all of that fits, and it had hardly changed since the pause before */
};

/* The bounds at one moment. */
struct bounds {
    uint64_t capacity_bytes;
    uint64_t trigger_bytes; /* for all of RSS */
    uint64_t own_bytes;     /* for RSS without the pools */
    uint64_t cache_bytes;   /* for the swap files' pages that nobody maps */
    uint64_t pinned_bytes;  /* what calls may have pinned in the pools */
    bool is_enforced;
};

/* Once in each new helper. False if /proc can't give RSS. */
bool meter_prepare(struct meter *meter, const struct survey *survey, struct pager_counters pager);

struct resident meter_read(const struct meter *meter);

/* Sets `last`, and follows the rate of growth since the reading before it. */
void meter_follow(struct meter *meter);

/* Sets `last` alone, for the end of a pause. */
void meter_restart(struct meter *meter);

/* RSS without the pools. Clean pages that have come since the last survey pass for the pools'. */
uint64_t meter_own_bytes(const struct meter *meter, struct resident rss);

/* Inside a pause for a lack of room, after its survey. Sets `is_settled`, and returns it. */
bool meter_note_demand(struct meter *meter, uint64_t resident_bytes);

/* By the last such pause: whether the job is too large to settle, but by at most `bytes`. */
bool meter_settles_only_without(const struct meter *meter, uint64_t bytes);

struct bounds meter_bounds(const struct meter *meter);

#endif
