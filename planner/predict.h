/* The time of a call, from its arithmetic, its disk traffic and a host's rates. */
#ifndef SPILLWAY_PLANNER_PREDICT_H
#define SPILLWAY_PLANNER_PREDICT_H

#include "planner/forecast.h"

/* For a disk that no profile has measured: a SATA SSD. */
#define ASSUMED_DISK_BYTES_PER_SECOND 500e6

struct disk_rates {
    double read_bytes_per_second;
    double write_bytes_per_second;
};

/* With everything in memory, on a host whose large dgemm runs at `flops_per_second`. */
double predict_seconds_in_memory(const struct call_problem *problem, double flops_per_second);

/* `seconds_in_memory` may come from the function above, or from a measurement. */
double predict_seconds(const struct forecast *forecast, double seconds_in_memory,
                       struct disk_rates disk);

#endif
