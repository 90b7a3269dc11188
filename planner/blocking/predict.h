/* The time of a call, from its arithmetic, its disk traffic and a host's rates. */
#ifndef SPILLWAY_PLANNER_PREDICT_H
#define SPILLWAY_PLANNER_PREDICT_H

#include "planner/blocking/machine.h"

#include <stdbool.h>

struct arithmetic {
    char type;    /* 's', 'd', 'c' or 'z' */
    double flops; /* as if the precision were real */
    bool is_product;
};

struct disk_work {
    struct traffic traffic;
    struct traffic awaited; /* the part of it that no arithmetic hides */
    uint64_t requests;      /* for pieces of a product's columns */
};

double predict_seconds_in_memory(const struct machine *machine, struct arithmetic arithmetic);

/* `seconds_in_memory` may come from the function above, or from a measurement. */
double predict_seconds(const struct machine *machine, const struct disk_work *work,
                       double seconds_in_memory);

#endif
