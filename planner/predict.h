/* The time of a call, from its arithmetic, its disk traffic and a host's rates. */
#ifndef SPILLWAY_PLANNER_PREDICT_H
#define SPILLWAY_PLANNER_PREDICT_H

#include <stdbool.h>
#include <stdint.h>

/* For a disk that no profile has measured: a SATA SSD. */
#define ASSUMED_DISK_BYTES_PER_SECOND 500e6

struct disk_rates {
    double read_bytes_per_second;
    double write_bytes_per_second;
};

struct traffic {
    uint64_t read_bytes;
    uint64_t written_bytes;
};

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

/* With everything in memory, on a host whose large dgemm runs at `flops_per_second`. */
double predict_seconds_in_memory(struct arithmetic arithmetic, double flops_per_second);

/* `seconds_in_memory` may come from the function above, or from a measurement. */
double predict_seconds(const struct disk_work *work, double seconds_in_memory,
                       struct disk_rates disk);

#endif
