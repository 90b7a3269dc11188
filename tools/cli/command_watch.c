/* spillway watch: a screen that is redrawn on a terminal, and else a paragraph at a time. */
#include "tools/cli/internal.h"

#include "tools/report/report.h"

#include <stdlib.h>
#include <unistd.h>

#define HOME_AND_ERASE "\033[H\033[J"
#define POLL_NS (SECOND_NS / 10)
#define PATIENCE_NS (10 * SECOND_NS)

enum { MOST_ROWS = 5 };

/* NULL if none is running. */
static const struct record *busiest(const struct run *run)
{
    const struct record *best = NULL;
    for (size_t i = 0; i < run->count; i++) {
        const struct record *record = run->records[i];
        if (record->is_live &&
            (!best || record->base->latest.rss_bytes > best->base->latest.rss_bytes))
            best = record;
    }
    return best;
}

static void write_frame(struct output *out, const struct run *run)
{
    const struct record *record = busiest(run);
    const struct stored_sample now = sample_latest(record->base);
    summary_who(out, record->base);
    output_add(out, " has run for %s\n  memory    %s now; ", DURATION(now.time_ns),
               SIZE(now.rss_bytes));
    summary_peak(out, record->base);
    output_add(out, "\n  held      %s on the heap, %s spilled, %s in small allocations and mmap\n",
               SIZE(now.heap_bytes), SIZE(now.spilled_bytes),
               SIZE(sample_parts(&now).untracked_bytes));
    records_write_holders(out, (struct record *const *)&record, 1, AT_END, MOST_ROWS);
    flights_write(out, record, MOST_ROWS);
    summary_work(out, &record->contents, MOST_ROWS);
    summary_obstacle(out, record->base);
    if (run->count > 1)
        processes_write(out, run, AT_END, SIZE_MAX);
    output_add(out, "\n");
}

/* A job that was started a moment ago has yet to make its record. */
static void wait_for(const char *path)
{
    const uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    if (access(path, F_OK) != 0)
        message("waiting for %s.", SHOWN(path));
    while (access(path, F_OK) != 0 && clock_now_ns() < deadline_ns)
        clock_sleep_ns(POLL_NS);
}

static uint64_t interval_of(const struct usage *usage, const char *text)
{
    char *end = NULL;
    const double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds >= 0.05 && seconds <= 86400))
        usage_error(usage, "--interval \"%s\" is not from 0.05 to 86400 seconds.", SHOWN(text));
    return (uint64_t)(seconds * 1e9);
}

int command_watch(int argc, char **argv)
{
    const bool is_terminal = isatty(STDOUT_FILENO);
    const char *interval = "1";
    bool once = false;
    const struct flag flags[] = {
        {"interval", "SECONDS", "Time between updates (default 1)", .text = &interval},
        {"once", NULL, "Show the present state, and leave", .given = &once},
        {0}};
    const struct usage usage = {
        .name = "watch",
        .operands = "RECORD...",
        .description = "Follows a running job: its memory, what holds it, and the calls in flight. "
                       "When the job ends, it prints the report.",
        .flags = flags};
    const int count = flags_parse(&usage, argc, argv);
    if (count == 0)
        usage_error(&usage, "watch needs a record.\n  Fix: spillway watch job.rec");
    const uint64_t interval_ns = interval_of(&usage, interval);
    if (!once)
        wait_for(argv[1]);
    for (;; clock_sleep_ns(interval_ns)) {
        struct run run = {0};
        struct output out = {.fd = STDOUT_FILENO};
        const bool has_all = run_add_paths(&run, argv + 1, (size_t)count);
        const bool goes_on = busiest(&run) != NULL;
        for (size_t i = 0; i < run.count; i++)
            names_find(run.records[i], NAMING_BRIEF);
        if (goes_on) {
            output_add(&out, "%s", is_terminal && !once ? HOME_AND_ERASE : "");
            write_frame(&out, &run);
        } else if (run.count > 0) {
            report_write_text(&out, &run, AS_IT_RAN);
        }
        run_free(&run);
        if (!output_finish(&out) || !has_all)
            return EXIT_FAILURE;
        if (!goes_on || once)
            return EXIT_SUCCESS;
    }
}
