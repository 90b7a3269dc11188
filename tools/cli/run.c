/* spillway run: preloads the library into a program, and stands in for that program. */
#include "tools/cli/internal.h"

#include "shim/budget/budget.h"
#include "tools/report/report.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct usage usage = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .description =
        "Runs PROGRAM, and every process that it starts, with Spillway preloaded. With no options, "
        "the limit is the one that the job really has: its cgroup's, ulimit -d, Slurm's, or the "
        "machine's free memory.\n\n"
        "Signals reach PROGRAM, and the exit status is its own. Otherwise it is 2 for a bad "
        "option, 125 if Spillway could not start, 126 if PROGRAM can't be run, and 127 if it is "
        "not found.\n\n"
        "  spillway run --limit 4G -- ./solver input.dat\n"
        "  spillway run --job-limit 64G -- mpirun -n 16 ./solver",
    .takes_options = true,
    .runs_program = true,
};

static void warn_of_obstacles(const char *program, const struct snapshot *snapshot)
{
    char path[PATH_MAX];
    if (!binary_locate(program, path))
        return;
    struct binary binary;
    binary_inspect(path, &binary);
    binary.stripped_blas &= !*settings()->blas; /* the library then says so itself */
    struct obstacles obstacles = {.count = 0};
    obstacles_find(&binary, snapshot, &obstacles);
    for (unsigned i = 0; i < obstacles.count; i++)
        message("%s", obstacles.found[i].text);
}

/* Slurm's polling also counts this process, and its witnesses, which are copies of it. */
static void claim_own_memory(const struct snapshot *snapshot)
{
    if (snapshot->rss_bytes != UNBOUNDED)
        limit_sharing_post(snapshot,
                           &(struct claim){.promised_bytes = WITNESSES * snapshot->rss_bytes});
}

/* Gives the limit that was taken from Slurm, or UNBOUNDED. */
static uint64_t join_job(const struct snapshot *snapshot)
{
    const struct slurm_limit slurm = job_slurm_limit(snapshot);
    job_mark(slurm.bytes != UNBOUNDED);
    if (slurm.bytes == UNBOUNDED)
        return UNBOUNDED;
    setenv("SPILLWAY_JOB_LIMIT", size_exact_text(slurm.bytes).text, 1);
    claim_own_memory(snapshot);
    if (job_speaks_for_ranks())
        message("job_limit is %s, from Slurm's %s, since no cgroup enforces that.",
                SIZE(slurm.bytes), slurm.source);
    return slurm.bytes;
}

/* Gives the wait status. Without a folder the program still runs, but gets no verdict. */
static int run_and_follow(char **program, uint64_t slurm_bytes)
{
    const struct options *options = settings();
    struct run_folder folder = {.path = ""};
    const bool user_named_record = *options->record && !options->record_is_temporary;
    const char *outer = getenv(VARIABLE_RUN_FOLDER);
    char outer_folder[PATH_MAX];
    snprintf(outer_folder, sizeof outer_folder, "%s", outer ? outer : "");
    unsetenv(VARIABLE_RUN_FOLDER);
    if ((user_named_record || options->stats != STATS_OFF) && run_folder_create(&folder)) {
        setenv(VARIABLE_RUN_FOLDER, folder.path, 1);
        settings_load_for(program[0]);
        run_note_write(folder.path, outer_folder, slurm_bytes);
    }
    struct follow *follow =
        follow_begin(options->record, options->record_is_temporary, folder.path);
    const pid_t child = child_start(program);
    const int status = child < 0
                           ? W_EXITCODE(EXIT_NOT_STARTED, 0)
                           : child_wait(child, isatty(STDERR_FILENO) ? follow_tick : NULL, follow);
    follow_end(follow, child, status);
    run_folder_remove(&folder);
    return status;
}

int command_run(int argc, char **argv)
{
    if (flags_parse(&usage, argc, argv) == 0)
        usage_error(&usage, "run needs a program.\n  Fix: spillway run --limit 4G -- ./solver");
    tuning_load();
    char **program = argv + 1;
    int library_fd = -1;
    if (!preload_export(&library_fd))
        return EXIT_NOT_STARTED;
    struct snapshot snapshot;
    snapshot_take(&snapshot);
    const uint64_t slurm_bytes = join_job(&snapshot);
    known_limit_export(&snapshot);
    if (job_speaks_for_ranks())
        warn_of_obstacles(program[0], &snapshot);

    /* With nothing to follow and nothing to hold, the program takes this process's place. */
    if (library_fd < 0 && settings()->stats == STATS_OFF && !*settings()->record)
        child_exec(program);
    child_mirror_end(run_and_follow(program, slurm_bytes));
}
