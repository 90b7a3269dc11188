#include "tools/report/internal.h"

#include "shim/record/record.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process that was last seen longer ago than this did not end with the job. */
#define TOGETHER_NS (15 * SECOND_NS)

enum { MOST_PROCESSES = 6, MOST_ROUTINES = 6 };

static bool read_note(const char *folder, const char *kind, long number, char text[PATH_MAX])
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s%ld", folder, kind, number);
    const ssize_t length = folder[0] ? readlink(path, text, PATH_MAX - 1) : -1;
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* A script may have given one of its programs a record of its own. */
static void add_noted_records(struct run *run, const char *folder)
{
    char path[PATH_MAX];
    for (long number = 0; read_note(folder, NOTE_OF_SUMMARY, number, path); number++) {
        struct record *record = record_read(path, &(struct complaint){""});
        if (record)
            run_add(run, record);
    }
}

static int signal_of(const struct run_end *end, pid_t pid)
{
    char digits[PATH_MAX];
    if (pid == end->child)
        return WIFSIGNALED(end->wait_status) ? WTERMSIG(end->wait_status) : 0;
    return read_note(end->folder, NOTE_OF_SIGNAL, pid, digits) ? (int)strtol(digits, NULL, 10) : 0;
}

static bool find_exit_status(const struct run_end *end, pid_t pid, int32_t *status)
{
    char digits[PATH_MAX];
    if (pid == end->child)
        *status = WEXITSTATUS(end->wait_status);
    else if (read_note(end->folder, NOTE_OF_EXIT, pid, digits))
        *status = (int32_t)strtol(digits, NULL, 10);
    else
        return false;
    return true;
}

/*
 * A program that exits by a system call of its own, as Go does, leaves its record unfinished, and
 * its summary to us.
 */
static void finish_if_exited(struct record *record, const struct run_end *end)
{
    struct record_base *base = record->base;
    if (!ending_is_abrupt(record) || !find_exit_status(end, base->process.pid, &base->exit_status))
        return;
    base->start.flags |= RECORD_FINISHED;
    if (settings()->stats == STATS_AUTO && base_is_notable(base))
        base->start.flags |= RECORD_HANDED_SUMMARY;
    record_write_back(record, &base->exit_status, sizeof base->exit_status);
    record_write_back(record, &base->start.flags, sizeof base->start.flags);
}

/*
 * A signal to the whole group leaves no parent to note how a process ended. One that vanished when
 * its parent, or else the job, was asked to end is taken to have had the same signal.
 */
static int signal_of_group(const struct record *record, const struct run_end *end)
{
    const struct record_base *base = record->base;
    const int of_parent = signal_of(end, base->process.parent_pid);
    const int signal = of_parent != 0 ? of_parent : signal_of(end, end->child);
    const bool was_together =
        unix_now_ns() < add_u64(base->process.start_unix_ns + TOGETHER_NS, base->latest.time_ns);
    return (signal == SIGTERM || signal == SIGINT || signal == SIGHUP) && was_together &&
                   ending_of(record).memory_kill != MEMORY_KILL_YES
               ? signal
               : 0;
}

static void store_endings(const struct run *run, const struct run_end *end)
{
    for (size_t i = 0; i < run->count; i++) {
        struct record *record = run->records[i];
        const pid_t pid = record->base->process.pid;
        /* The pause helper of a killed process keeps its record locked for a moment. */
        if (record->is_live && !process_is_alive(pid, &(struct task_stat){0}))
            record->is_live = false;
        if (record->base->exit_info.present)
            continue;
        const int signal = record->was_replaced || record->is_live ? 0 : signal_of(end, pid);
        if (signal == 0)
            finish_if_exited(record, end);
        if (signal != 0 || (pid != end->child && ending_is_abrupt(record)))
            ending_store_exit_info(record, signal != 0 ? signal : signal_of_group(record, end));
    }
}

/* Whoever asks a process to end knows why it did. A scheduler's SIGTERM to the job is explained. */
static bool deserves_verdict(const struct record *record, const struct run_end *end)
{
    const int own_signal = signal_of(end, end->child);
    if (!ending_is_abrupt(record) || own_signal == SIGINT || own_signal == SIGPIPE ||
        own_signal == SIGHUP || (ending_was_asked_for(record) && end->wait_status == 0))
        return false;
    const uint32_t signal = record->base->exit_info.signal;
    return signal == SIGKILL || signal == SIGSEGV || base_is_notable(record->base);
}

static bool has_failed(const struct record *record, const struct run_end *end)
{
    const struct record_base *base = record->base;
    const int own_signal = signal_of(end, end->child);
    return end->wait_status != 0 && own_signal != SIGINT && own_signal != SIGPIPE &&
           base->exit_status != 0 && base_is_notable(base);
}

static bool awaits_summary(const struct record *record, const struct run_end *end)
{
    (void)end;
    return record->base->start.flags & RECORD_HANDED_SUMMARY;
}

/* The main record if it qualifies, and else the largest that does. NULL if none does. */
static struct record *choose(const struct run *run, const struct run_end *end,
                             bool (*qualifies)(const struct record *, const struct run_end *))
{
    struct record *found = NULL;
    for (size_t i = 0; i < run->count; i++) {
        struct record *record = run->records[i];
        if (qualifies(record, end) &&
            (!found || record->base->peak_rss_bytes > found->base->peak_rss_bytes))
            found = record;
    }
    return found && qualifies(run_main_record(run), end) ? run_main_record(run) : found;
}

static void write_job(struct output *out, const struct run *run)
{
    job_write(out, run);
    processes_write(out, run, AT_PEAK, MOST_PROCESSES);
    size_t count = 0;
    size_t shown = 0;
    struct work_row *rows = run_work(run, &count);
    for (const struct work_row *row = rows; row < rows + count && shown < MOST_ROUTINES; row++) {
        if (row->is_shape)
            continue;
        if (shown++ == 0)
            output_add(out, "  calls     of all the processes:\n");
        summary_routine(out, row->routine, &row->tally);
    }
    free(rows);
}

/* The record that has the name which the user gave leads to all those that stepped aside. */
static const char *path_for_report(const struct run *run, const struct record *record)
{
    for (size_t i = 0; i < run->count; i++) {
        const struct record_start *start = &run->records[i]->base->start;
        if (start->run_id == record->base->start.run_id && !(start->flags & RECORD_STEPPED_ASIDE))
            return run->records[i]->path;
    }
    return record->path;
}

/* A process that had not yet allocated much has left no record. */
static void explain_bare_signal(int signal)
{
    if (signal == SIGKILL)
        message("the program was killed by SIGKILL.\n"
                "  To see what took its memory, run it with --record FILE.");
    if (signal == SIGSEGV)
        message("the program was killed by SIGSEGV, with little memory in use.\n"
                "  If a large array overflowed its stack, run it after ulimit -s unlimited.");
}

void closing_words_write(struct run *run, const struct run_end *end)
{
    add_noted_records(run, end->folder);
    store_endings(run, end);
    struct record *killed = choose(run, end, deserves_verdict);
    struct record *record = killed ? killed : choose(run, end, awaits_summary);
    struct output out = {.fd = STDERR_FILENO};
    if (record)
        names_find(record, NAMING_BRIEF);
    if (killed) {
        output_add(&out, "spillway: ");
        verdict_write(&out, killed, AS_IT_RAN);
    } else if (record) {
        summary_write(&out, &record->contents);
        summary_paragraph(
            &out, "", recommendation_for(record, AS_IT_RAN).advice.sentences[TOPIC_OWN_SETTING]);
    }
    if (record && run_shown_count(run) > 1)
        write_job(&out, run);
    output_flush(&out); /* first, since a home folder on a network may be slow */
    const struct record *chief = killed ? killed : choose(run, end, has_failed);
    const bool is_kept = chief && kept_runs_add(run, chief);
    if (record && is_kept && end->is_temporary)
        output_add(&out, "  more      spillway report --last\n");
    else if (killed && end->is_temporary)
        output_add(&out, "  more      run it with --record FILE, and then: spillway report FILE\n");
    else if (record && !end->is_temporary)
        summary_more(&out, path_for_report(run, record));
    output_flush(&out);
    if (!killed)
        explain_bare_signal(signal_of(end, end->child));
}

enum remains remains_keep(const char *folder, bool may_wait)
{
    const struct run_end end = {folder, true, -1, W_EXITCODE(0, SIGKILL)};
    struct run run = {0};
    enum remains remains = REMAINS_DEALT_WITH;
    run_add_path(&run, folder, &(struct complaint){""});
    if (may_wait)
        endings_await(&run, W_EXITCODE(EXIT_FAILURE, 0));
    store_endings(&run, &end);
    for (size_t i = 0; i < run.count; i++)
        remains = run.records[i]->is_live ? REMAINS_IN_USE : remains;
    const struct record *killed = choose(&run, &end, deserves_verdict);
    const struct record *chief = killed ? killed : choose(&run, &end, has_failed);
    if (remains != REMAINS_IN_USE && chief && !kept_runs_add(&run, chief))
        remains = REMAINS_NOT_KEPT;
    run_free(&run);
    return remains;
}
