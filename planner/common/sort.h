/* qsort() may allocate, so code that must not has this. */
#ifndef SPILLWAY_PLANNER_SORT_H
#define SPILLWAY_PLANNER_SORT_H

#include <stddef.h>
#include <stdint.h>

struct keyed {
    uint64_t key;
    uint64_t value;
};

/* By key, and then by value. */
void sort_keyed(struct keyed *items, size_t count);

#endif
