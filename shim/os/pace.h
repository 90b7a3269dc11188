/* Spaces out a periodic task so that it takes only a set part of the time, however long it runs. */
#ifndef SPILLWAY_OS_PACE_H
#define SPILLWAY_OS_PACE_H

#include "shim/os/clock.h"

#include <stdbool.h>

struct pace {
    uint64_t rest_per_work; /* 50 lets it take a fiftieth */
    uint64_t least_rest_ns;
    clockid_t work_clock; /* by which its cost is measured */
    uint64_t next_ns;
};

static inline uint64_t pace_work_ns(const struct pace *pace)
{
    struct timespec now = {0};
    clock_gettime(pace->work_clock, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

static inline void pace_run(struct pace *pace, void (*task)(void))
{
    if (clock_now_ns() < pace->next_ns)
        return;
    const uint64_t before_ns = pace_work_ns(pace);
    task();
    pace->next_ns = clock_now_ns() + pace->least_rest_ns +
                    (pace_work_ns(pace) - before_ns) * pace->rest_per_work;
}

#endif
