/* Tells a job that has fallen to the disk's speed from one that merely uses the disk. */
#ifndef SPILLWAY_PLANNER_THRASHING_H
#define SPILLWAY_PLANNER_THRASHING_H

#include <stdbool.h>
#include <stdint.h>

/* The process's totals so far. */
struct activity {
    uint64_t time_ns;
    uint64_t computing_ns;    /* in user mode, over all threads */
    uint64_t disk_read_bytes; /* as the kernel counts them, so with the program's own files */
    uint64_t paged_bytes;     /* that Spillway has evicted, or read for a call */
};

/* Starts as all zeroes. */
struct thrashing {
    struct activity last;
    struct activity start; /* of the stretch in which it has mostly waited for its own data */
};

/*
 * Takes a look about once a second. True if the stretch has lasted a while, and has read the data
 * that is on disk several times over or has lasted very long.
 */
bool thrashing_observe(struct thrashing *thrashing, struct activity now, uint64_t on_disk_bytes);

/* What the stretch has read back so far. */
uint64_t thrashing_read_bytes(const struct thrashing *thrashing);

#endif
