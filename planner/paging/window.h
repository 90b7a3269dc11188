/* The window is the memory that the budget leaves for resident pages of spilled data. */
#ifndef SPILLWAY_PLANNER_WINDOW_H
#define SPILLWAY_PLANNER_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

struct window {
    uint64_t margin_bytes;  /* how far below the limit the governor aims */
    uint64_t ceiling_bytes; /* for RSS, leaving out what calls have leased; or UNBOUNDED */
    uint64_t spill_bytes;   /* what the last reading left of that for spill pages */
    uint64_t workspace_bytes;
    bool keeps_page_cache;
    bool is_soft; /* the limit is our own option, and the brake holds a program that outruns us */
};

/* What is resident now, to compare with the window. */
struct rss_parts {
    uint64_t other_bytes;   /* the part of RSS that is not spilled memory */
    uint64_t spill_bytes;   /* the part that is */
    uint64_t pinned_bytes;  /* of that, what calls have pinned */
    uint64_t unfound_bytes; /* and what the residency cache does not list yet */
    bool is_blind; /* the kernel does not say which pages are spilled ones, so none can be listed */
};

#endif
