/* spillway doctor: what Spillway would see in a program, which limit applies, where it spills. */
#include "tools/cli/internal.h"

#include "shim/spill/spill.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct usage usage = {
    .name = "doctor",
    .operands = "[[--] PROGRAM]",
    .description =
        "Says which calls Spillway would see in PROGRAM and its libraries, which limit applies "
        "here and now, where it would spill, and whether it could pause. PROGRAM is not run, and "
        "may be a script or a "
        "shared library.\n\n"
        "The exit status is 1 if something stands in Spillway's way, and 127 if PROGRAM is not "
        "found.\n\n"
        "  spillway doctor --limit 4G -- ./solver",
    .takes_options = true,
    .runs_program = true,
};

struct shown_limit {
    const char *name;
    uint64_t total_bytes;
    uint64_t free_bytes;
    const char *note;
};

static void print_limits(const struct snapshot *snapshot)
{
    const struct options *options = settings();
    const struct slurm_limit slurm = job_slurm_limit(snapshot);
    const struct shown_limit limits[] = {
        {"limit", options->limit_bytes, options->limit_bytes, "for each process"},
        {"job_limit", options->job_limit_bytes, options->job_limit_bytes, "for the job"},
        {"Slurm", slurm.bytes, slurm.bytes, "which spillway run takes as job_limit"},
        {"ulimit -d", snapshot->data_limit_bytes, snapshot->data_limit_bytes,
         "for each process's heap"},
        {"cgroup", snapshot->cgroup_limit_bytes, snapshot->cgroup_available_bytes, NULL},
        {"system", snapshot->system_total_bytes, snapshot->system_available_bytes, NULL},
    };
    const struct shown_limit *tightest = limits;
    puts("Limits");
    for (const struct shown_limit *limit = limits; limit < limits + sizeof limits / sizeof *limits;
         limit++) {
        if (limit->free_bytes == UNBOUNDED)
            continue;
        if (limit->free_bytes < tightest->free_bytes)
            tightest = limit;
        printf("  %-10s %s, ", limit->name, SIZE(limit->total_bytes));
        if (limit->note)
            puts(limit->note);
        else
            printf("of which %s is available\n", SIZE(limit->free_bytes));
    }
    if (options->guard.kind == GUARD_OFF)
        puts("  The guard is off, so Spillway keeps to no limit and only records.");
    else if (tightest->free_bytes == UNBOUNDED)
        puts("  No limit could be read, so nothing will spill. Give one with --limit.");
    else
        printf("  The tightest is %s, at %s. For the arithmetic, see spillway plan.\n",
               tightest->name, SIZE(tightest->free_bytes));
}

static void print_folders(struct obstacles *obstacles)
{
    static struct folders folders;
    folders_find(settings()->dirs, &folders);
    const struct folder *first_disk = NULL;
    puts("\nSpill folders, in order");
    for (const struct folder *folder = folders.list; folder < folders.list + folders.count;
         folder++) {
        if (folder->unusable) {
            printf("  %s is skipped: %s\n", SHOWN(folder->path), folder->unusable);
            continue;
        }
        const char *warning = folder_warning(folder);
        printf("  %s has %s free%s%s\n", SHOWN(folder->path), SIZE(folder_free_bytes(folder)),
               warning ? ", but " : "", warning ? warning : "");
        if (!first_disk && folder->kind != FOLDER_MEMORY)
            first_disk = folder;
    }
    if (!first_disk && settings()->guard.kind != GUARD_OFF)
        complain(
            obstacles_add(obstacles),
            "there is no disk to spill to.\n"
            "  Fix: set SPILLWAY_DIRS or --dirs to a folder that you can write, on a local disk.");
}

/* Without a pause, large allocations still spill. So none of this counts as a problem. */
static void print_pause(void)
{
    const enum pause_obstacle obstacle = pause_obstacle_foreseen();
    const int scope = pause_forbidding_yama_scope();
    puts("\nPause");
    if (obstacle != OBSTACLE_NONE)
        printf("  %s\n", pause_obstacle_text(obstacle));
    else if (scope != 0)
        printf("  Yama forbids a pause, since kernel.yama.ptrace_scope is %d. "
               "Fix: ask an administrator to make it 1.\n",
               scope);
    else
        puts("  The options, the processor and Yama allow a pause, so any memory can be swapped.\n"
             "  MPI ranks are too, if all on the host have Spillway and no device is open.\n"
             "  If something else prevents it as the job runs, the summary says what.");
}

static void print_options(void)
{
    unsigned changed = 0;
    puts("\nOptions");
    for (const struct option_row *row = option_table; row < option_table + OPTION_COUNT; row++) {
        char text[OPTION_TEXT_BYTES];
        option_text(settings(), row, text, sizeof text);
        if (strcmp(text, row->default_text) != 0) {
            printf("  %s = %s\n", row->name, SHOWN(text));
            changed++;
        }
    }
    puts(changed ? "  The others have their defaults." : "  All have their defaults.");
}

static void print_library(struct obstacles *obstacles)
{
    char path[PATH_MAX];
    struct complaint cause = {""};
    if (preload_find_library(path, &cause))
        printf("\nLibrary\n  %s\n", SHOWN(path));
    else
        *obstacles_add(obstacles) = cause;
}

static void print_obstacles(const struct obstacles *obstacles)
{
    puts(obstacles->count ? "\nProblems" : "\nNo problems found.");
    for (unsigned i = 0; i < obstacles->count; i++)
        printf("- %s\n", obstacles->found[i].text);
}

int command_doctor(int argc, char **argv)
{
    const bool has_program = flags_parse(&usage, argc, argv) > 0;
    tuning_load();
    char path[PATH_MAX];
    if (has_program && !binary_locate(argv[1], path)) {
        message("can't find the program %s.\n"
                "  Fix: give its path, which starts with ./ if it is in this folder.",
                SHOWN(argv[1]));
        return EXIT_NOT_FOUND;
    }
    struct snapshot snapshot;
    snapshot_take(&snapshot);
    struct obstacles obstacles = {.count = 0};
    struct binary program;
    if (has_program) {
        binary_inspect(path, &program);
        doctor_program(&program, &obstacles);
        putchar('\n');
    }
    obstacles_find(has_program ? &program : NULL, &snapshot, &obstacles);
    print_limits(&snapshot);
    print_folders(&obstacles);
    print_pause();
    print_options();
    print_library(&obstacles);
    print_obstacles(&obstacles);
    return obstacles.count ? EXIT_FAILURE : EXIT_SUCCESS;
}
