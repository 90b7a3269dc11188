/* Times are counted in nanoseconds. */
#ifndef SPILLWAY_PLANNER_DURATIONS_H
#define SPILLWAY_PLANNER_DURATIONS_H

#include <stdint.h>

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

#endif
