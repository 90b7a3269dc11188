/* The job that this process belongs to, and its place among the ranks on this host. */
#ifndef SPILLWAY_BUDGET_LAUNCH_H
#define SPILLWAY_BUDGET_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>

#define LAUNCH_MOST_RANKS 1024

struct launch {
    uint64_t job_digest; /* of the `spillway run`, else the Slurm job, else the session */
    uint32_t ranks;      /* on this host; 0 unless a launcher started at least two */
    uint32_t rank;       /* below `ranks`. A wrapper and its children have the same. */
};

/* Reads the environment, and allocates nothing. */
struct launch launch_read(void);

/* Whether a launcher started other ranks beside this one, here or elsewhere. */
bool launch_has_peers(void);

#endif
