/* What a launcher or a scheduler says about the job that this command starts a part of. */
#ifndef SPILLWAY_CLI_JOB_H
#define SPILLWAY_CLI_JOB_H

#include "shim/os/proc/snapshot.h"

#include <stdbool.h>

struct slurm_limit {
    uint64_t bytes;     /* UNBOUNDED if there is none to take */
    const char *source; /* the variables that give it */
};

/* Slurm's memory for this node, unless a cgroup enforces it or the user chose a job_limit. */
struct slurm_limit job_slurm_limit(const struct snapshot *snapshot);

/*
 * Exports the mark that makes processes one job. It is new, unless this run is inside another,
 * or is one rank of a launch, or draws on Slurm's limit together with other runs.
 */
void job_mark(bool shares_slurm_limit);

/* False for all ranks of a launch but the first, so that what is true of all is said once. */
bool job_speaks_for_ranks(void);

#endif
