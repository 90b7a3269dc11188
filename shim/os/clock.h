#ifndef SPILLWAY_OS_CLOCK_H
#define SPILLWAY_OS_CLOCK_H

#include "planner/common/durations.h"

#include <time.h>

static inline uint64_t clock_now_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND_NS), .tv_nsec = (long)(ns % SECOND_NS)};
}

static inline void clock_sleep_ns(uint64_t ns)
{
    const struct timespec span = clock_timespec(ns);
    clock_nanosleep(CLOCK_MONOTONIC, 0, &span, NULL);
}

#endif
