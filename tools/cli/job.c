#include "tools/cli/internal.h"

#include "shim/os/os.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define MARK_BYTES 64

static bool is_set(const char *name)
{
    const char *value = getenv(name);
    return value && *value;
}

static uint64_t count_in(const char *name)
{
    uint64_t count = 0;
    return is_set(name) && count_parse(getenv(name), &count) == NUMBER_OK ? count : 0;
}

/* Slurm counts in MiB unless a unit follows. Its 0 means all of the node, and so no limit. */
static uint64_t slurm_bytes_in(const char *name)
{
    uint64_t bytes = mul_u64(count_in(name), MIB);
    return bytes != 0 || (is_set(name) && size_parse(getenv(name), &bytes) == NUMBER_OK) ? bytes
                                                                                         : 0;
}

static struct slurm_limit slurm_allocation(void)
{
    const struct slurm_limit ways[] = {
        {slurm_bytes_in("SLURM_MEM_PER_NODE"), "SLURM_MEM_PER_NODE"},
        {mul_u64(slurm_bytes_in("SLURM_MEM_PER_CPU"), count_in("SLURM_CPUS_ON_NODE")),
         "SLURM_MEM_PER_CPU x SLURM_CPUS_ON_NODE"},
        {mul_u64(slurm_bytes_in("SLURM_MEM_PER_GPU"), count_in("SLURM_GPUS_ON_NODE")),
         "SLURM_MEM_PER_GPU x SLURM_GPUS_ON_NODE"},
    };
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        if (ways[i].bytes >= SMALLEST_LIMIT_BYTES)
            return ways[i];
    }
    return (struct slurm_limit){.bytes = UNBOUNDED};
}

struct slurm_limit job_slurm_limit(const struct snapshot *snapshot)
{
    const struct slurm_limit allocation = slurm_allocation();
    const bool chosen = is_set("SPILLWAY_JOB_LIMIT") || settings()->job_limit_bytes != UNBOUNDED;
    /* A looser cgroup, such as one round the whole node, won't stop Slurm's polling. */
    if (chosen || snapshot->cgroup_limit_bytes <= allocation.bytes)
        return (struct slurm_limit){.bytes = UNBOUNDED};
    return allocation;
}

static bool is_hydra_rank(long pid)
{
    char rank[16];
    return process_variable((pid_t)pid, VARIABLE_HYDRA_RANK, rank, sizeof rank);
}

/* UNBOUNDED if the process has ended. */
static uint64_t parent_of(long pid)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%ld", pid);
    uint64_t parent = UNBOUNDED;
    const struct kernel_field fields[] = {{"PPid", &parent}, {0}};
    kernel_file_fields((struct kernel_file){folder, "/status"}, fields);
    return parent;
}

/* MPICH's launcher names no launch, so take the nearest ancestor that is not itself a rank. */
static long launcher_pid(void)
{
    long pid = getppid();
    while (pid > 1 && is_hydra_rank(pid)) {
        const uint64_t parent = parent_of(pid);
        if (parent == UNBOUNDED)
            break;
        pid = (long)parent;
    }
    return pid;
}

/* Keeps the end of a long name, which is where launchers put what differs. */
static void write_mark(char mark[MARK_BYTES], const char *prefix, const char *name)
{
    const size_t room = MARK_BYTES - 1 - strlen(prefix);
    snprintf(mark, MARK_BYTES, "%s%s", prefix, name + sub_u64(strlen(name), room));
    for (; *mark; mark++) {
        if (!ascii_is_digit(*mark) && !ascii_is_letter(*mark) && !strchr("._-", *mark))
            *mark = '_';
    }
}

static bool name_slurm_step(char mark[MARK_BYTES], bool shares_slurm_limit)
{
    const bool in_step = is_set("SLURM_STEP_ID");
    /* A step of one task may be an interactive shell, where each run is a job of its own. */
    const bool has_ranks = in_step && count_in("SLURM_STEP_NUM_TASKS") != 1;
    if (!is_set(VARIABLE_SLURM_JOB) || !(has_ranks || shares_slurm_limit))
        return false;
    char step[MARK_BYTES];
    snprintf(step, sizeof step, "%s%s%s", getenv(VARIABLE_SLURM_JOB), in_step ? "." : "",
             in_step ? getenv("SLURM_STEP_ID") : "");
    write_mark(mark, "slurm-", step);
    return true;
}

static bool name_launch(char mark[MARK_BYTES])
{
    const char *name = launcher_launch_name();
    if (name) {
        write_mark(mark, "mpi-", name);
        return true;
    }
    if (name_slurm_step(mark, false))
        return true;
    if (is_set(VARIABLE_HYDRA_RANK))
        snprintf(mark, MARK_BYTES, "mpi-%ld", launcher_pid());
    return is_set(VARIABLE_HYDRA_RANK);
}

void job_mark(bool shares_slurm_limit)
{
    if (is_set(VARIABLE_JOB))
        return;
    char mark[MARK_BYTES];
    if (!(shares_slurm_limit && name_slurm_step(mark, true)) && !name_launch(mark)) {
        /* Process ids repeat across time, hosts and containers. */
        uint32_t salt = 0;
        if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0)
            salt = (uint32_t)(uintptr_t)&salt;
        snprintf(mark, sizeof mark, "run-%d-%08" PRIx32, (int)getpid(), salt);
    }
    setenv(VARIABLE_JOB, mark, 1);
}

bool job_speaks_for_ranks(void)
{
    return launcher_world_rank() <= 0;
}
