#ifndef SPILLWAY_PLANNER_BISECT_H
#define SPILLWAY_PLANNER_BISECT_H

#include <stdbool.h>
#include <stdint.h>

typedef bool bisect_test(uint64_t value, const void *context);

/* The last value that passes, given that `passing` does and `failing` does not. Neither is tried.
 */
static inline uint64_t bisect_last(uint64_t passing, uint64_t failing, bisect_test *passes,
                                   const void *context)
{
    while (failing - passing > 1) {
        const uint64_t middle = passing + (failing - passing) / 2;
        if (passes(middle, context))
            passing = middle;
        else
            failing = middle;
    }
    return passing;
}

#endif
