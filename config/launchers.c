#include "config/config.h"

#include "shim/os/os.h"

#include <stddef.h>

/* Slurm is last, since its variables describe a launcher's daemons when those run in a job. */
const struct launcher launchers[LAUNCHER_COUNT] = {
    {.world_rank = "OMPI_COMM_WORLD_RANK",
     .local_ranks = "OMPI_COMM_WORLD_LOCAL_SIZE",
     .local_rank = "OMPI_COMM_WORLD_LOCAL_RANK"},
    {.world_rank = "PMIX_RANK", .launch_name = "PMIX_NAMESPACE"},
    {.launch_name = "OMPI_MCA_ess_base_jobid"}, /* Open MPI without PMIx */
    /* Hydra: MPICH and Intel MPI */
    {.world_rank = VARIABLE_HYDRA_RANK,
     .local_ranks = "MPI_LOCALNRANKS",
     .local_rank = "MPI_LOCALRANKID"},
    {.local_ranks = "PMI_LOCAL_SIZE", .local_rank = "PMI_LOCAL_RANK"},
    {.world_rank = "MV2_COMM_WORLD_RANK"},
    {.world_rank = "SLURM_PROCID"},
};

/* NULL for no name, and for a variable that is unset or empty. */
static const char *value_of(const char *name)
{
    const char *value = name ? variable_get(name) : NULL;
    return value && *value ? value : NULL;
}

int32_t launcher_world_rank(void)
{
    for (size_t i = 0; i < LAUNCHER_COUNT; i++) {
        const char *value = value_of(launchers[i].world_rank);
        uint64_t rank = 0;
        if (value && count_parse(value, &rank) == NUMBER_OK && rank <= INT32_MAX)
            return (int32_t)rank;
    }
    return -1;
}

const char *launcher_launch_name(void)
{
    for (size_t i = 0; i < LAUNCHER_COUNT; i++) {
        const char *name = value_of(launchers[i].launch_name);
        if (name)
            return name;
    }
    return NULL;
}
