/* spillway limit: changes the limit of a running job. */
#include "tools/cli/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct request {
    pid_t pid;
    uint64_t bytes;
    bool for_each, for_job;
};

static bool has_option(const struct record_base *base, const char *setting)
{
    const char *option = base->process.options;
    while (*option && strcmp(option, setting) != 0)
        option = list_next(option);
    return *option != '\0';
}

/* What will keep the job from using its new limit, or from keeping to it. */
static void write_caveats(struct output *out, const struct live_job *job, uint64_t bytes)
{
    const struct record *record = job->largest ? live_job_record(job, job->largest) : NULL;
    if (!record)
        return;
    const struct record_base *base = record->base;
    struct stored_limits outer = base->limits;
    outer.option_bytes = outer.job_bytes = UNBOUNDED;
    const struct limit tightest = tightest_limit(&outer);
    const enum pause_obstacle obstacle =
        has_option(base, "pause=off") ? OBSTACLE_OPTION : base_pause_obstacle(base);
    struct text text = {.length = 0};
    if (tightest.bytes < bytes)
        text_add(&text, "It still can't have more than %s, which is %s.", SIZE(tightest.bytes),
                 tightest.words);
    else if (base->process.guard == GUARD_OFF)
        text_add(&text, "It runs with guard=off, so Spillway keeps it to no limit.");
    else if (obstacle != OBSTACLE_NONE && base->latest.anonymous_bytes > bytes)
        text_add(&text, "It will stay over that, since %s of it can't be swapped. %s",
                 SIZE(base->latest.anonymous_bytes), pause_obstacle_text(obstacle));
    summary_paragraph(out, "note", text.bytes);
}

static void write_change(struct output *out, const struct live_job *job,
                         const struct request *request)
{
    static const char *const scopes[] = {"for each process (limit)",
                                         "for the whole job (job_limit)"};
    const uint64_t before[] = {job->limits.each_bytes, job->limits.job_bytes};
    const bool for_job = request->for_job;
    output_add(out, "The limit %s is now %s. It was %s.\n", scopes[for_job], SIZE(request->bytes),
               SIZE(before[for_job]));
    struct text text = {.length = 0};
    if (before[!for_job] != UNBOUNDED)
        text_add(&text, "The limit %s stays at %s. To change it, add --%s.", scopes[!for_job],
                 SIZE(before[!for_job]), for_job ? "each" : "job");
    summary_paragraph(out, "note", text.bytes);
    write_caveats(out, job, request->bytes);
}

static bool can_change(const struct process *process, const struct live_job *job,
                       const struct request *request)
{
    if (!process->job[0])
        message("process %d is not under spillway run, so its limit can't be changed.\n"
                "  Fix: start it with spillway run -- PROGRAM.",
                (int)process->pid);
    else if (job->folder_count == 0)
        message(
            "the job of process %d can't be reached: it has stats=off, or its spillway run "
            "has ended.\n  Fix: start it without --stats off, and let spillway run wait for it.",
            (int)process->pid);
    else if (request->for_job && request->bytes > job->slurm_bytes)
        message("Slurm allows this job %s, and would kill it beyond that.\n"
                "  Fix: give a size up to %s.",
                SIZE(job->slurm_bytes), size_exact_text(job->slurm_bytes).text);
    else
        return true;
    return false;
}

static bool change(const struct live_job *job, const struct request *request)
{
    const struct own_limits limits = {request->for_job ? 0 : request->bytes,
                                      request->for_job ? request->bytes : 0};
    for (size_t i = 0; i < job->folder_count; i++) {
        const int error = run_note_change_limits(job->folders[i], limits);
        if (error != 0) {
            message("can't write to %s: %s.\n  Fix: if the job still runs, make room there and "
                    "try again.",
                    SHOWN(job->folders[i]), error_text(error));
            return false;
        }
    }
    struct output out = {.fd = STDOUT_FILENO};
    write_change(&out, job, request);
    return output_finish(&out);
}

static struct request read_request(int argc, char **argv)
{
    struct request request = {0};
    const struct flag flags[] = {
        {"each", NULL, "Change the limit of each process", .given = &request.for_each},
        {"job", NULL, "Change the limit of all processes together", .given = &request.for_job},
        {0}};
    const struct usage usage = {
        .name = "limit",
        .operands = "PID SIZE",
        .description =
            "Raises or lowers the limit of one of your jobs that is running under spillway run, "
            "to end its thrashing or to make room for another. PID is any of its processes. The "
            "change holds for all of them, and for those that start later.\n\n"
            "If the job has only --limit, that is what changes. Otherwise it is --job-limit.\n\n"
            "  spillway limit 4121 8G",
        .flags = flags};
    if (flags_parse(&usage, argc, argv) != 2)
        usage_error(&usage, "limit needs a process and a size.\n  Fix: spillway limit 4121 8G");
    if (request.for_each && request.for_job)
        usage_error(&usage,
                    "--each and --job name different limits.\n  Fix: change one at a time.");
    if (!pid_parse(argv[1], &request.pid))
        usage_error(&usage, "\"%s\" is not a process id.\n  Fix: take one from spillway ps.",
                    SHOWN(argv[1]));
    struct options checked;
    struct complaint cause = {""};
    if (!option_set(&checked, option_find("limit"), argv[2], &(struct path_base){0}, &cause))
        usage_error(&usage, "the size \"%s\" %s", SHOWN(argv[2]), cause.text);
    request.bytes = checked.limit_bytes;
    return request;
}

int command_limit(int argc, char **argv)
{
    struct request request = read_request(argc, argv);
    struct processes list = processes_read();
    const struct process *process = processes_demand(&list, request.pid);
    struct live_job job = live_job_read(&list, process ? process->job : "");
    if (!request.for_each && !request.for_job)
        request.for_job = job.limits.each_bytes == UNBOUNDED || job.limits.job_bytes != UNBOUNDED;
    const bool is_done = process && can_change(process, &job, &request) && change(&job, &request);
    live_job_free(&job);
    free(list.all);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
