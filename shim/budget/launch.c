#include "shim/budget/internal.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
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

static struct launch_place place_of(uint64_t ranks, uint64_t rank)
{
    return ranks <= LAUNCH_MOST_RANKS && rank < ranks
               ? (struct launch_place){(uint32_t)ranks, (uint32_t)rank}
               : (struct launch_place){0};
}

/* False if no launcher but srun has given one. */
static bool read_launchers_place(struct launch_place *place)
{
    for (size_t i = 0; i < LAUNCHER_COUNT; i++) {
        const uint64_t ranks = number_in(launchers[i].local_ranks);
        if (ranks != UNBOUNDED) {
            *place = place_of(ranks, number_in(launchers[i].local_rank));
            return true;
        }
    }
    return false;
}

static struct launch_place place_in_step(void)
{
    /* Only srun sets this one. A batch script, which runs alone, has SLURM_TASKS_PER_NODE. */
    const char *tasks = variable_get("SLURM_STEP_TASKS_PER_NODE");
    return place_of(tasks_on_node(tasks, number_in("SLURM_NODEID")), number_in("SLURM_LOCALID"));
}

static uint64_t job_digest(void)
{
    static const char *const variables[] = {VARIABLE_JOB, VARIABLE_SLURM_JOB};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *name = variable_get(variables[i]);
        if (!name || !*name)
            continue;
        uint64_t digest = DIGEST_START + i;
        for (; *name; name++)
            digest = digest_byte(digest, (unsigned char)*name);
        return digest;
    }
    return (uint64_t)getsid(0);
}

struct launch launch_read(void)
{
    struct launch launch = {.job_digest = job_digest()};
    struct launch_place place;
    if (!read_launchers_place(&place))
        place = place_in_step();
    if (place.ranks >= 2) {
        launch.ranks = place.ranks;
        launch.rank = place.rank;
    }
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

/* If another launcher runs in a step, Slurm's variables count its daemons and not its ranks. */
static bool step_is_the_world(void)
{
    const char *name = launcher_launch_name();
    if (name)
        return strncmp(name, "slurm.", strlen("slurm.")) == 0;
    const uint64_t size = number_in("PMI_SIZE");
    return size != UNBOUNDED && size == number_in("SLURM_STEP_NUM_TASKS") &&
           number_in(VARIABLE_HYDRA_RANK) == number_in("SLURM_PROCID");
}

struct launch_place launch_place(void)
{
    struct launch_place place = {0};
    return !read_launchers_place(&place) && step_is_the_world() ? place_in_step() : place;
}

/* Hydra names no launch, but each of its ranks on a host has a socket to the same process. */
static pid_t launcher_pid(void)
{
    const char *text = variable_get("PMI_FD");
    uint64_t fd = 0;
    struct ucred peer = {0};
    socklen_t bytes = sizeof peer;
    const bool is_known = text && count_parse(text, &fd) == NUMBER_OK && fd <= INT_MAX &&
                          getsockopt((int)fd, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0;
    return is_known ? peer.pid : 0;
}

uint64_t launch_digest(void)
{
    const char *name = launcher_launch_name();
    const pid_t launcher = name ? 0 : launcher_pid();
    if (!name && launcher == 0)
        return 0;
    const uint64_t digest = digest_number(DIGEST_START, getuid());
    return digest_text(digest_number(digest, (uint64_t)launcher), name);
}
