/* spillway compare: runs a command under two sets of variables, and weighs the difference. */
#include "tools/cli/internal.h"

#include "tools/report/report.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RUNS = 1000 };

struct side {
    char letter;
    struct flag_list variables;
    double values[MEASURE_COUNT][MOST_RUNS];
};

struct comparison {
    struct side sides[2];
    uint64_t runs;
    char **program;
    struct outputs outputs;
};

/* Through `spillway run`, which checks the options among the variables. */
static _Noreturn void become_run(const struct side *side, char **program, const char *folder,
                                 FILE *printed)
{
    size_t words = 0;
    while (program[words])
        words++;
    char record[PATH_MAX + 32];
    snprintf(record, sizeof record, "--record=%s/run", folder);
    char *start[] = {"spillway", "run", record, "--stats=off", "--"};
    char **argv = must_allocate(sizeof start / sizeof *start + words + 1, sizeof *argv);
    memcpy(mempcpy(argv, start, sizeof start), program, words * sizeof *argv);
    for (size_t i = 0; i < side->variables.count; i++)
        putenv(must_copy(side->variables.values[i]));
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(fileno(printed), STDOUT_FILENO);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    execv("/proc/self/exe", argv);
    _exit(EXIT_FAILURE);
}

static bool run_to_the_end(const struct side *side, char **program, const char *folder,
                           FILE *printed)
{
    const pid_t child = fork();
    if (child == 0)
        become_run(side, program, folder, printed);
    /* Ctrl-C ends the program, and then this tidies up. */
    const sighandler_t before = signal(SIGINT, SIG_IGN);
    int status = 0;
    const bool has_run = child > 0 && waitpid(child, &status, 0) == child;
    signal(SIGINT, before);
    if (!has_run)
        message("could not start the program.");
    else if (status != 0)
        message("under %c, the program %s %d, so there is nothing to compare.", side->letter,
                WIFEXITED(status) ? "exited with status" : "was killed by signal",
                WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    return has_run && status == 0;
}

/* A file with no name, which outlasts the folder. */
static FILE *file_for_output(const char *folder)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/output", folder);
    FILE *file = fopen(path, "w+e");
    unlink(path);
    return file;
}

static bool measure_once(struct comparison *comparison, size_t which, size_t index)
{
    struct side *side = &comparison->sides[which];
    struct run_folder folder;
    FILE *printed = run_folder_create(&folder) ? file_for_output(folder.path) : NULL;
    if (!printed) {
        run_folder_remove(&folder);
        message("there is no folder for the runs' records.\n  Fix: set TMPDIR to one.");
        return false;
    }
    const uint64_t start_ns = clock_now_ns();
    const bool has_run = run_to_the_end(side, comparison->program, folder.path, printed);
    const uint64_t elapsed_ns = clock_now_ns() - start_ns;
    outputs_add(&comparison->outputs, which, printed);
    struct run run = {0};
    struct measures measures = {{0}};
    /* A static program leaves no record, and still has a time. */
    if (run_add_path(&run, folder.path, &(struct complaint){""}))
        measures = measures_of(&run);
    measures.values[MEASURE_SECONDS] = (double)elapsed_ns / 1e9;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        side->values[measure][index] = measures.values[measure];
    run_free(&run);
    run_folder_remove(&folder);
    return has_run;
}

/* A first run warms the caches and is dropped. The order A B B A cancels a steady drift. */
static bool measure_all(struct comparison *comparison)
{
    if (!measure_once(comparison, 0, 0))
        return false;
    for (size_t i = 0; i < 2 * comparison->runs; i++) {
        const struct side *side = &comparison->sides[(i + 1) / 2 % 2];
        if (!measure_once(comparison, (i + 1) / 2 % 2, i / 2))
            return false;
        if (isatty(STDERR_FILENO))
            message("run %zu of %" PRIu64 ", under %c: %s", i + 1, 2 * comparison->runs,
                    side->letter,
                    measure_text(MEASURE_SECONDS, side->values[MEASURE_SECONDS][i / 2]).text);
    }
    return true;
}

struct finding {
    struct spread spreads[2];
    double noise;
    bool is_within_noise;
};

static struct finding finding_of(const struct comparison *comparison, enum measure measure)
{
    const struct spread a = spread_of(comparison->sides[0].values[measure], comparison->runs);
    const struct spread b = spread_of(comparison->sides[1].values[measure], comparison->runs);
    const double noise = noise_between(a, b);
    return (struct finding){{a, b}, noise, fabs(a.mean - b.mean) <= noise};
}

static void write_conclusion(struct output *out, const struct finding *time)
{
    const double a = time->spreads[0].mean;
    const double b = time->spreads[1].mean;
    if (time->is_within_noise)
        output_add(out,
                   "\nThe difference in time is within the noise: these runs could only show one "
                   "above %s%%.\n",
                   DECIMAL(100 * time->noise / a, 1));
    else
        output_add(out, "\nB is %s: it takes %s%% %s time than A, give or take %s%%.\n",
                   b < a ? "faster" : "slower", DECIMAL(100 * fabs(b - a) / a, 1),
                   b < a ? "less" : "more", DECIMAL(100 * time->noise / a, 1));
}

static void write_text(struct output *out, const struct comparison *comparison)
{
    for (const struct side *side = comparison->sides; side < comparison->sides + 2; side++) {
        output_add(out, "%c:%s", side->letter, side->variables.count ? "" : " as it is");
        for (size_t i = 0; i < side->variables.count; i++) {
            output_add(out, " ");
            output_shown(out, side->variables.values[i]);
        }
        output_add(out, "\n");
    }
    output_add(out, "\n  mean of %-4" PRIu64 "%8s %11s %11s %11s %11s %9s\n", comparison->runs, "",
               "A", "deviation", "B", "deviation", "change");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct finding finding = finding_of(comparison, measure);
        const struct spread *spreads = finding.spreads;
        output_add(out, "  %-20s", measure_names[measure].words);
        for (size_t side = 0; side < 2; side++)
            output_add(out, " %11s %11s", measure_text(measure, spreads[side].mean).text,
                       measure_text(measure, sqrt(spreads[side].variance)).text);
        output_add(out, " %9s%s\n", change_text(spreads[0].mean, spreads[1].mean).text,
                   finding.is_within_noise && finding.noise > 0 ? "  noise" : "");
    }
    const struct finding time = finding_of(comparison, MEASURE_SECONDS);
    write_conclusion(out, &time);
    outputs_write_text(out, &comparison->outputs);
}

static void put_measure(struct json *json, const struct comparison *comparison,
                        enum measure measure)
{
    const struct finding finding = finding_of(comparison, measure);
    json_open(json, measure_names[measure].key, '{');
    for (size_t side = 0; side < 2; side++) {
        json_open(json, side == 0 ? "a" : "b", '{');
        measure_put(json, "mean", measure, finding.spreads[side].mean);
        measure_put(json, "deviation", measure, sqrt(finding.spreads[side].variance));
        json_open(json, "values", '[');
        for (size_t i = 0; i < comparison->runs; i++)
            measure_put(json, NULL, measure, comparison->sides[side].values[measure][i]);
        json_close(json, ']');
        json_close(json, '}');
    }
    measure_put(json, "noise", measure, finding.noise);
    json_put_flag(json, "within_noise", finding.is_within_noise);
    json_close(json, '}');
}

static void write_json(struct output *out, const struct comparison *comparison)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_put_count(&json, "format", 1);
    json_put_count(&json, "runs", comparison->runs);
    for (size_t side = 0; side < 2; side++) {
        const struct flag_list *variables = &comparison->sides[side].variables;
        json_open(&json, side == 0 ? "a" : "b", '[');
        for (size_t i = 0; i < variables->count; i++)
            json_put_text(&json, NULL, variables->values[i]);
        json_close(&json, ']');
    }
    json_open(&json, "measures", '{');
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        put_measure(&json, comparison, measure);
    json_close(&json, '}');
    outputs_put(&json, &comparison->outputs);
    json_close(&json, '}');
}

static void check_variables(const struct usage *usage, const struct flag_list *variables)
{
    for (size_t i = 0; i < variables->count; i++) {
        const char *variable = variables->values[i];
        const size_t name_bytes = strcspn(variable, "= ");
        if (name_bytes == 0 || variable[name_bytes] != '=')
            usage_error(usage, "\"%s\" is not NAME=VALUE.\n  Fix: --b OMP_NUM_THREADS=4",
                        SHOWN(variable));
    }
}

int command_compare(int argc, char **argv)
{
    static struct comparison comparison;
    struct side *sides = comparison.sides;
    bool as_json = false;
    sides[0].letter = 'A';
    sides[1].letter = 'B';
    comparison.runs = 5;
    const struct flag flags[] = {
        {"a", "NAME=VALUE", "A variable for side A; repeat for more", .list = &sides[0].variables},
        {"b", "NAME=VALUE", "A variable for side B; repeat for more", .list = &sides[1].variables},
        {"runs", "N", "Runs of each side (default 5)", .count = &comparison.runs},
        {"json", NULL, "Print JSON instead of text", .given = &as_json},
        {0}};
    const struct usage usage = {
        .name = "compare",
        .operands = "[--] PROGRAM [ARGUMENT...]",
        .description =
            "Runs PROGRAM under Spillway with two sets of variables, in turns, and says "
            "whether the difference is more than noise. PROGRAM gets no input, and its "
            "standard output is compared, and not shown.\n\n"
            "  spillway compare --a OMP_NUM_THREADS=2 --b OMP_NUM_THREADS=4 -- ./solver\n"
            "  spillway compare --b SPILLWAY_LIMIT=1G -- ./solver",
        .flags = flags,
        .runs_program = true};
    if (flags_parse(&usage, argc, argv) == 0)
        usage_error(&usage, "compare needs a program.\n"
                            "  Fix: spillway compare --b OMP_NUM_THREADS=4 -- ./solver");
    if (comparison.runs < 2 || comparison.runs > MOST_RUNS)
        usage_error(&usage, "--runs must be from 2 to %d: noise takes two runs to see.", MOST_RUNS);
    check_variables(&usage, &sides[0].variables);
    check_variables(&usage, &sides[1].variables);
    comparison.program = argv + 1;
    if (!measure_all(&comparison))
        return EXIT_FAILURE;
    struct output out = {.fd = STDOUT_FILENO};
    (as_json ? write_json : write_text)(&out, &comparison);
    return output_finish(&out) ? EXIT_SUCCESS : EXIT_FAILURE;
}
