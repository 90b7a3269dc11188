/*
 * Finds the spill pages that the program has touched, since we can't see it touch them. RSS says
 * how much there is to find. The search starts beside the last arrivals, and sweeps only if needed.
 * One thread at a time.
 */
#ifndef SPILLWAY_PAGER_RESIDENT_SCAN_H
#define SPILLWAY_PAGER_RESIDENT_SCAN_H

#include <stdbool.h>
#include <stdint.h>

struct rss_parts {
    uint64_t other_bytes;   /* the part of RSS that is not spilled memory */
    uint64_t spill_bytes;   /* the part that is */
    uint64_t pinned_bytes;  /* of that, what calls hold */
    uint64_t unfound_bytes; /* and what the residency cache does not list yet */
};

/* A `thorough` search sweeps however recently the last one did. */
struct rss_parts resident_scan(bool thorough);

void resident_scan_after_fork_in_child(void);

#endif
