/* Hints about a range, folded into one state, so that only a change of state costs anything. */
#ifndef SPILLWAY_PLANNER_HINTS_H
#define SPILLWAY_PLANNER_HINTS_H

#include <stdbool.h>

enum hint {
    HINT_READ_MOSTLY, /* written to disk once, early, so that evicting it later is free */
    HINT_CLEAR_READ_MOSTLY,
    HINT_PREFERRED, /* evicted last */
    HINT_CLEAR_PREFERRED,
    HINT_UNCACHED, /* evicted first */
    HINT_CACHED
};

struct hints {
    bool read_mostly;
    bool preferred;
    bool uncached;
};

/* True if the hint changed the state. */
bool hints_fold(struct hints *hints, enum hint hint);

#endif
