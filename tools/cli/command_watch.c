/* spillway watch: a screen that is redrawn on a terminal, and else a paragraph at a time. */
#include "tools/cli/internal.h"

#include "tools/report/report.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define HOME_AND_ERASE "\033[H\033[J"
#define POLL_NS (SECOND_NS / 10)
#define PATIENCE_NS (10 * SECOND_NS)

enum { MOST_ROWS = 5, MOST_HELD = 256 };

struct viewing {
    uint64_t interval_ns;
    bool once;
    const char *frame_start;
};

/* A run removes its temporary records as it ends, so the last report is read from these. */
struct held_records {
    int fds[MOST_HELD];
    size_t count;
};

/* The chosen process, if there is one. NULL if none is running. */
static const struct record *busiest(const struct run *run)
{
    const struct record *best = NULL;
    for (size_t i = 0; i < run->count; i++) {
        const struct record *record = run->records[i];
        if (record->is_live && record->base->process.pid == run->chosen_pid)
            return record;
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

/* A frame, or the report if the job is over. */
static void show(struct output *out, const struct run *run, bool goes_on,
                 const struct viewing *viewing)
{
    for (size_t i = 0; i < run->count; i++)
        names_find(run->records[i], NAMING_BRIEF);
    if (goes_on) {
        output_add(out, "%s", viewing->frame_start);
        write_frame(out, run);
    } else if (run->count > 0) {
        report_write_text(out, run, AS_IT_RAN);
    }
}

static bool watch_paths(char **paths, size_t count, const struct viewing *viewing)
{
    if (!viewing->once)
        wait_for(paths[0]);
    for (;; clock_sleep_ns(viewing->interval_ns)) {
        struct run run = {0};
        struct output out = {.fd = STDOUT_FILENO};
        const bool has_all = run_add_paths(&run, paths, count);
        const bool goes_on = busiest(&run) != NULL;
        show(&out, &run, goes_on, viewing);
        run_free(&run);
        if (!output_finish(&out) || !has_all)
            return false;
        if (!goes_on || viewing->once)
            return true;
    }
}

static void hold_records(struct held_records *held, const struct run *run)
{
    struct held_records fresh = {.count = 0};
    for (size_t i = 0; i < run->count && fresh.count < MOST_HELD; i++) {
        fresh.fds[fresh.count] = open(run->records[i]->path, O_RDONLY | O_CLOEXEC);
        fresh.count += fresh.fds[fresh.count] >= 0;
    }
    if (fresh.count == 0)
        return;
    while (held->count > 0)
        close(held->fds[--held->count]);
    *held = fresh;
}

static bool show_end(const struct held_records *held, pid_t pid, const struct viewing *viewing)
{
    struct run run = {.chosen_pid = pid};
    struct output out = {.fd = STDOUT_FILENO};
    for (size_t i = 0; i < held->count; i++) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", held->fds[i]);
        run_add_path(&run, path, &(struct complaint){""});
    }
    if (run.count == 0)
        output_add(&out, "Process %d has ended.\n", (int)pid);
    show(&out, &run, false, viewing);
    run_free(&run);
    return output_finish(&out);
}

static bool show_process(struct live_job *job, const struct process *asked,
                         const struct viewing *viewing)
{
    struct output out = {.fd = STDOUT_FILENO};
    const struct process *subject = live_job_subject(job, asked);
    if (busiest(&job->run)) {
        show(&out, &job->run, true, viewing);
    } else {
        output_add(&out, "%s", viewing->frame_start);
        process_write_text(&out, subject, job);
        output_add(&out, "\n");
    }
    return output_finish(&out);
}

static bool watch_process(pid_t pid, const struct viewing *viewing)
{
    struct processes list = processes_read();
    const struct process *asked = processes_demand(&list, pid);
    const struct process first = asked ? *asked : (struct process){0};
    struct held_records held = {.count = 0};
    bool is_sound = asked != NULL;
    for (bool goes_on = is_sound; goes_on;) {
        asked = processes_find(&list, pid);
        if (asked && asked->stat.start_ticks != first.stat.start_ticks)
            asked = NULL;
        struct live_job job = live_job_read(&list, asked ? asked->job : first.job);
        /* With only `spillway run` left, the records are about to get their endings. */
        const bool is_closing = job.first && job.member_count == 0;
        if (asked && !is_closing) {
            hold_records(&held, &job.run);
            is_sound = show_process(&job, asked, viewing);
        } else if (!is_closing) {
            is_sound = show_end(&held, pid, viewing);
        }
        goes_on = is_sound && (asked || is_closing) && !viewing->once;
        live_job_free(&job);
        if (goes_on) {
            clock_sleep_ns(viewing->interval_ns);
            free(list.all);
            list = processes_read();
        }
    }
    free(list.all);
    return is_sound;
}

int command_watch(int argc, char **argv)
{
    const char *interval = "1";
    bool once = false;
    const struct flag flags[] = {
        {"interval", "SECONDS", "Time between updates (default 1)", .text = &interval},
        {"once", NULL, "Show the present state, and leave", .given = &once},
        {0}};
    const struct usage usage = {
        .name = "watch",
        .operands = "RECORD... | PID",
        .description = "Follows a running job: its memory, what holds it, and the calls in flight. "
                       "When the job ends, it prints the report.\n\n"
                       "A job under spillway run needs no --record: give the PID of any of its "
                       "processes. For another process of yours, it shows what /proc knows.",
        .flags = flags};
    const int count = flags_parse(&usage, argc, argv);
    if (count == 0)
        usage_error(&usage, "watch needs a record or a process id.\n  Fix: spillway watch job.rec");
    const struct viewing viewing = {interval_of(&usage, interval), once,
                                    isatty(STDOUT_FILENO) && !once ? HOME_AND_ERASE : ""};
    pid_t pid = 0;
    const bool is_done = count == 1 && operand_is_pid(argv[1], &pid)
                             ? watch_process(pid, &viewing)
                             : watch_paths(argv + 1, (size_t)count, &viewing);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
