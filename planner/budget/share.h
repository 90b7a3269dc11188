/* How processes that draw on one limit split it. */
#ifndef SPILLWAY_PLANNER_SHARE_H
#define SPILLWAY_PLANNER_SHARE_H

#include "planner/common/bytes.h"

#include <stddef.h>

struct sharer {
    uint64_t kept_bytes;    /* held or promised: it can't give these back */
    uint64_t elastic_bytes; /* in use now, but given back when its share shrinks */
    uint64_t wanted_bytes;  /* the most that it could use in all; 0 if it has what it needs */
};

/*
 * What sharers[0] may have in all, of `total_bytes`. Those that want more are filled to one level,
 * from the poorest up, and what one can't use goes to the rest. Bytes that another still uses are
 * not handed out until it has given them back.
 */
uint64_t share_by_level(uint64_t total_bytes, const struct sharer *sharers, size_t count);

/*
 * The same, but a quarter of what nobody keeps is first split evenly among those that want more,
 * so that one whose heap is above the level still has a window for its spilled data.
 */
uint64_t share_with_window(uint64_t total_bytes, const struct sharer *sharers, size_t count);

#endif
