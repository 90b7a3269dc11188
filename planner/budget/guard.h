/* The reserve policy: the one type that the options and the planner share. */
#ifndef SPILLWAY_PLANNER_GUARD_H
#define SPILLWAY_PLANNER_GUARD_H

#include <stdint.h>

enum guard_kind { GUARD_BALANCED, GUARD_RELAXED, GUARD_STRICT, GUARD_SIZE, GUARD_OFF };

struct guard {
    enum guard_kind kind;
    uint64_t size_bytes; /* for GUARD_SIZE */
};

#endif
