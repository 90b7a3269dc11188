#include "shim/budget/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The number that `*text` starts with, which is then passed over; UNBOUNDED if there is none. */
static uint64_t take_number(const char **text)
{
    if (!*text || **text < '0' || **text > '9')
        return UNBOUNDED;
    char *end = NULL;
    const uint64_t value = strtoull(*text, &end, 10);
    *text = end;
    return value;
}

static uint64_t number_in(const char *variable)
{
    const char *text = variable ? variable_get(variable) : NULL;
    return take_number(&text);
}

/* "4(x2),3" is four tasks on each of the first two nodes, and three on the next. */
static uint64_t tasks_on_node(const char *list, uint64_t node)
{
    for (;;) {
        const uint64_t tasks = take_number(&list);
        uint64_t nodes = 1;
        if (tasks != UNBOUNDED && strncmp(list, "(x", 2) == 0) {
            list += 2;
            nodes = take_number(&list);
            list += *list == ')';
        }
        if (tasks == UNBOUNDED || node < nodes)
            return tasks;
        if (*list++ != ',')
            return UNBOUNDED;
        node -= nodes;
    }
}

static void set_rank(struct launch *launch, uint64_t ranks, uint64_t rank)
{
    if (ranks >= 2 && ranks <= LAUNCH_MOST_RANKS && rank < ranks) {
        launch->ranks = (uint32_t)ranks;
        launch->rank = (uint32_t)rank;
    }
}

static void read_rank(struct launch *launch)
{
    for (size_t i = 0; i < LAUNCHER_COUNT; i++) {
        const uint64_t ranks = number_in(launchers[i].local_ranks);
        if (ranks != UNBOUNDED) {
            set_rank(launch, ranks, number_in(launchers[i].local_rank));
            return;
        }
    }
    /* Only srun sets this one. A batch script, which runs alone, has SLURM_TASKS_PER_NODE. */
    const char *tasks = variable_get("SLURM_STEP_TASKS_PER_NODE");
    if (tasks)
        set_rank(launch, tasks_on_node(tasks, number_in("SLURM_NODEID")),
                 number_in("SLURM_LOCALID"));
}

static uint64_t job_digest(void)
{
    static const char *const variables[] = {VARIABLE_JOB, VARIABLE_SLURM_JOB};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *name = variable_get(variables[i]);
        if (!name || !*name)
            continue;
        uint64_t digest = UINT64_C(0xcbf29ce484222325) + i; /* FNV-1a */
        for (; *name; name++)
            digest = (digest ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
        return digest;
    }
    return (uint64_t)getsid(0);
}

struct launch launch_read(void)
{
    struct launch launch = {.job_digest = job_digest()};
    read_rank(&launch);
    return launch;
}

/* How launchers give a process its rank, and the number of ranks in the whole job. */
static const struct {
    const char *rank;
    const char *size;
} worlds[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {VARIABLE_HYDRA_RANK, "PMI_SIZE"},
    {"PMIX_RANK", NULL},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
    {"PALS_RANKID", NULL},
    {"ALPS_APP_PE", NULL},
    {"SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS"}, /* a batch script has rank 0, but is no step */
};

/*
 * A rank of 0 has peers unless a size says otherwise. The first size counts, since a launcher comes
 * before those that may have started it.
 */
static bool world_has_peers(void)
{
    bool has_rank = false;
    for (size_t i = 0; i < sizeof worlds / sizeof *worlds; i++) {
        const uint64_t size = number_in(worlds[i].size);
        if (size != UNBOUNDED)
            return size > 1;
        has_rank = has_rank || number_in(worlds[i].rank) != UNBOUNDED;
    }
    return has_rank;
}

bool launch_has_peers(void)
{
    return launch_read().ranks > 0 || launcher_world_rank() > 0 || world_has_peers();
}
