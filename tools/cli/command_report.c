/* spillway report, spillway diff and spillway clear. */
#include "tools/cli/internal.h"

#include "tools/report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef void report_writer(struct output *out, const struct run *run, struct what_if what_if);

/* `spillway report --html a.rec b.rec` is an easy slip. */
static bool is_a_record(const char *path)
{
    struct record *record = record_read(path, &(struct complaint){""});
    const bool is_one = record != NULL;
    record_free(record);
    return is_one;
}

static bool write_to(const char *path, report_writer *write_report, const struct run *run,
                     struct what_if what_if)
{
    const bool to_stdout = strcmp(path, "-") == 0;
    if (!to_stdout && is_a_record(path)) {
        message("%s is a record, and was left as it is.\n  Fix: name a new file for the output.",
                SHOWN(path));
        return false;
    }
    struct output out = {.fd = STDOUT_FILENO};
    if (!to_stdout)
        out.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (out.fd < 0) {
        out.error = errno;
    } else {
        write_report(&out, run, what_if);
        output_flush(&out);
        if (!to_stdout && close(out.fd) != 0)
            out.error = errno;
    }
    if (out.error != 0)
        message("can't write %s: %s.", to_stdout ? "the output" : SHOWN(path),
                error_text(out.error));
    return out.error == 0;
}

struct request {
    bool as_json;
    const char *html, *trace; /* NULL if not wanted */
    struct what_if what_if;
};

static bool is_stdout(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static bool write_reports(const struct request *request, const struct run *run)
{
    report_writer *const plain = request->as_json ? report_write_json : report_write_text;
    bool is_done = true;
    for (size_t i = 0; i < run->count; i++)
        names_find(run->records[i], NAMING_FULL);
    if (!is_stdout(request->html) && !is_stdout(request->trace))
        is_done &= write_to("-", plain, run, request->what_if);
    if (request->html)
        is_done &= write_to(request->html, report_write_html, run, request->what_if);
    if (request->trace)
        is_done &= write_to(request->trace, report_write_trace, run, request->what_if);
    return is_done;
}

static bool report_last(const struct request *request)
{
    struct run run = {0};
    run_folders_collect();
    if (!run_add_last(&run))
        message("no job of yours is known to have ended badly on this host.\n"
                "  Fix: ask on the host where it ran, with the same HOME and TMPDIR. Records are "
                "kept only under spillway run, of a program that had used some memory.");
    const bool is_done = run.count > 0 && write_reports(request, &run);
    run_free(&run);
    return is_done;
}

static bool report_unrecorded(const struct request *request, const struct process *process,
                              const struct live_job *job)
{
    struct output out = {.fd = STDOUT_FILENO};
    if (request->html || request->trace) {
        message("process %d has no record, so there is no page or trace of it.\n"
                "  Fix: leave that flag out, to see what is known and how to get more.",
                (int)process->pid);
        return false;
    }
    (request->as_json ? process_write_json : process_write_text)(&out, process, job);
    return output_finish(&out);
}

static bool report_process(const struct request *request, pid_t pid)
{
    struct processes list = processes_read();
    const struct process *asked = processes_demand(&list, pid);
    struct live_job job = live_job_read(&list, asked ? asked->job : "");
    const struct process *subject = asked ? live_job_subject(&job, asked) : NULL;
    if (subject && job.run.count > 0 && !asked->is_spillway && job.run.chosen_pid != pid)
        message("process %d has no record yet, so this is the report of its job.", (int)pid);
    const bool is_done = subject && (job.run.count > 0 ? write_reports(request, &job.run)
                                                       : report_unrecorded(request, subject, &job));
    live_job_free(&job);
    free(list.all);
    return is_done;
}

int command_report(int argc, char **argv)
{
    struct request request = {.what_if = AS_IT_RAN};
    bool wants_last = false;
    const struct flag flags[] = {
        {"last", NULL, "Take your latest job that ended badly on this host", .given = &wants_last},
        {"json", NULL, "Print JSON instead of text", .given = &request.as_json},
        {"html", "FILE", "Also write one self-contained page", .text = &request.html},
        {"trace", "FILE", "Also write a Chrome trace, for Perfetto", .text = &request.trace},
        {"limit", "SIZE", "Say what it would need, and how long it would take, under this limit",
         .size_bytes = &request.what_if.limit_bytes},
        {"disk-rate", "SIZE", "The disk's bytes per second, for that estimate",
         .size_bytes = &request.what_if.disk_bytes_per_second},
        {0}};
    const struct usage usage = {
        .name = "report",
        .operands = "RECORD... | PID | --last",
        .description = "Says how a job ended, what held its memory, and what to do next. A RECORD "
                       "is a file that --record named, or a folder of them. It may be of a job "
                       "that is still running, or that was killed. Several merge by rank.\n\n"
                       "A job under spillway run needs no --record: give the PID of any of its "
                       "processes while it runs, or --last once it has died. For another process "
                       "of yours, it gives what /proc knows.\n\n"
                       "  spillway run --record job.rec -- ./solver\n"
                       "  spillway report job.rec",
        .flags = flags};
    const int count = flags_parse(&usage, argc, argv);
    if (count == 0 && !wants_last)
        usage_error(&usage, "report needs a record, a process id or --last.\n"
                            "  Fix: spillway report job.rec");
    if (count > 0 && wants_last)
        usage_error(&usage, "--last finds its own record.\n  Fix: leave out %s.", SHOWN(argv[1]));
    if (request.what_if.limit_bytes < 16 * MIB)
        usage_error(&usage, "--limit is under 16 MiB.\n  Fix: add a unit, as in --limit 4G.");
    if (request.what_if.disk_bytes_per_second < MIB)
        usage_error(
            &usage,
            "--disk-rate is under 1 MiB a second.\n  Fix: add a unit, as in --disk-rate 200M.");
    pid_t pid = 0;
    if (wants_last)
        return report_last(&request) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (count == 1 && operand_is_pid(argv[1], &pid))
        return report_process(&request, pid) ? EXIT_SUCCESS : EXIT_FAILURE;
    struct run run = {0};
    bool is_done = run_add_paths(&run, argv + 1, (size_t)count);
    if (run.count == 0)
        return EXIT_FAILURE;
    is_done &= write_reports(&request, &run);
    run_free(&run);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_diff(int argc, char **argv)
{
    bool as_json = false;
    const struct flag flags[] = {{"json", NULL, "Print JSON instead of text", .given = &as_json},
                                 {0}};
    const struct usage usage = {
        .name = "diff",
        .operands = "A B",
        .description =
            "Compares two runs from their records: what differed in the settings, and "
            "then time, GFLOP/s, peak memory and disk traffic, by routine and shape, and the "
            "sites that grew or shrank. For a job with a record for each rank, give their folder.",
        .flags = flags};
    if (flags_parse(&usage, argc, argv) != 2)
        usage_error(&usage, "diff needs two records.\n  Fix: spillway diff before.rec after.rec");
    struct run runs[2] = {{0}};
    struct output out = {.fd = STDOUT_FILENO};
    const bool has_both =
        run_add_paths(&runs[0], argv + 1, 1) && run_add_paths(&runs[1], argv + 2, 1);
    if (has_both)
        (as_json ? diff_write_json : diff_write_text)(&out, runs);
    run_free(&runs[0]);
    run_free(&runs[1]);
    return output_finish(&out) && has_both ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Each thread sees the new epoch at its next call, and empties its own ring. */
static int clear(struct record *record)
{
    struct record_base *base = record->base;
    base->clear = (struct stored_clear){.time_ns = base->latest.time_ns,
                                        .read_bytes = base->latest.read_bytes,
                                        .written_bytes = base->latest.written_bytes};
    memcpy(base->clear.counters, base->counters, sizeof base->counters);
    memcpy(base->clear.ringless_calls, base->ringless_calls, sizeof base->ringless_calls);
    base->start.epoch++;
    const int error = record_write_back(record, &base->clear, sizeof base->clear);
    return error ? error : record_write_back(record, &base->start.epoch, sizeof base->start.epoch);
}

int command_clear(int argc, char **argv)
{
    const struct usage usage = {
        .name = "clear",
        .operands = "RECORD...",
        .description = "Forgets a running job's calls and disk traffic so far, so that its report "
                       "covers the phase that follows. The job does not stop, and its memory's "
                       "history stays. Run it on the job's own host."};
    const int count = flags_parse(&usage, argc, argv);
    if (count == 0)
        usage_error(&usage, "clear needs a record.\n  Fix: spillway clear job.rec");
    struct run run = {0};
    bool is_done = run_add_paths(&run, argv + 1, (size_t)count);
    size_t live = 0;
    for (size_t i = 0; i < run.count; i++) {
        const int error = run.records[i]->is_live ? clear(run.records[i]) : 0;
        if (error != 0)
            message("can't clear %s: %s.", SHOWN(run.records[i]->path), error_text(error));
        is_done &= error == 0;
        live += run.records[i]->is_live;
    }
    if (run.count > 0 && live == 0)
        message("that job has ended, so its record was left as it is.");
    run_free(&run);
    return is_done && live > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
