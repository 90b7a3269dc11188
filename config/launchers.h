/* The variables by which MPI launchers and Slurm tell a process its place in a job. */
#ifndef SPILLWAY_CONFIG_LAUNCHERS_H
#define SPILLWAY_CONFIG_LAUNCHERS_H

#include <stdint.h>

#define VARIABLE_HYDRA_RANK "PMI_RANK"
#define VARIABLE_SLURM_JOB "SLURM_JOB_ID"

/* The names of one launcher's variables. Each is NULL if it has no such variable. */
struct launcher {
    const char *world_rank;
    const char *local_ranks; /* how many ranks run on this host */
    const char *local_rank;
    const char *launch_name; /* the same in all ranks of one launch, and in no other */
};

enum { LAUNCHER_COUNT = 7 };

/* Where the variables of several are set, the earlier one is right. */
extern const struct launcher launchers[LAUNCHER_COUNT];

/* This process's rank in the whole job, or -1 if no launcher gave it one. */
int32_t launcher_world_rank(void);

/* The name that a launcher gave to this launch, or NULL. */
const char *launcher_launch_name(void);

#endif
