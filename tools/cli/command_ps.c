/* spillway ps: a line for each of the user's running jobs. */
#include "tools/cli/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GROWTH_SPAN_NS (10 * SECOND_NS)
/* Thrashing is looked for every second. */
#define STILL_THRASHING_NS (3 * SECOND_NS)
#define ROW "%8s %5s %11s %17s %11s %14s %10s  %-9s  "

enum { COMMAND_BYTES = 60 };

struct totals {
    uint64_t own_bytes, shared_bytes; /* resident: the sum, and the most that one process shares */
    uint64_t disk_bytes;
    uint64_t outer_limit_bytes; /* the cgroup's */
    double growth_bytes_per_second;
    size_t recorded, stopped;
    bool thrashes;
};

static double used_bytes(const struct stored_sample *sample)
{
    return (double)sub_u64(sample->anonymous_bytes, sample->workspace_bytes) +
           (double)sample->spilled_bytes;
}

/* Of all its data, in memory or not. A young process has grown from nothing. */
static double growth_of(const struct record_base *base)
{
    const struct stored_sample now = sample_latest(base);
    struct stored_sample then = {0};
    for (uint32_t i = 0;
         i < base->sample_count && add_u64(base->samples[i].time_ns, GROWTH_SPAN_NS) <= now.time_ns;
         i++)
        then = base->samples[i];
    return (used_bytes(&now) - used_bytes(&then)) * 1e9 /
           (double)max_u64(now.time_ns - then.time_ns, SECOND_NS);
}

static void add_member(struct totals *totals, const struct process *process,
                       const struct record *record)
{
    const uint64_t shared_bytes =
        min_u64(process->rss_bytes, record ? record->base->latest_parts.shared_bytes
                                           : sub_u64(process->rss_bytes, process->anonymous_bytes));
    totals->own_bytes += process->rss_bytes - shared_bytes;
    totals->shared_bytes = max_u64(totals->shared_bytes, shared_bytes);
    totals->stopped += process->stat.state == 'T';
    if (!record)
        return;
    const struct record_base *base = record->base;
    totals->recorded++;
    totals->disk_bytes += sample_latest(base).spilled_bytes;
    totals->growth_bytes_per_second += growth_of(base);
    totals->outer_limit_bytes = min_u64(totals->outer_limit_bytes, base->limits.cgroup_bytes);
    totals->thrashes |= base->thrashing.end_ns > 0 &&
                        sub_u64(base->latest.time_ns, base->thrashing.end_ns) < STILL_THRASHING_NS;
}

static const char *state_of(const struct live_job *job, const struct totals *totals)
{
    if (totals->stopped == job->member_count)
        return "stopped";
    if (totals->thrashes)
        return "thrashing";
    if (totals->own_bytes + totals->shared_bytes > job->limits.job_bytes ||
        job->largest->rss_bytes > job->limits.each_bytes)
        return "over";
    if (job->folder_count == 0)
        return "unknown";
    return totals->disk_bytes > 0 ? "spilling" : "fits";
}

/* The one that the job would reach first, if its processes grew alike. */
static struct short_text limit_text(const struct live_job *job, const struct totals *totals)
{
    struct short_text limit = {"-"};
    const uint64_t all_bytes = min_u64(job->limits.job_bytes, totals->outer_limit_bytes);
    if (mul_u64(job->limits.each_bytes, max_u64(totals->recorded, 1)) < all_bytes)
        snprintf(limit.text, sizeof limit.text, "%s%s", SIZE(job->limits.each_bytes),
                 job->member_count > 1 ? " each" : "");
    else if (job->folder_count > 0)
        snprintf(limit.text, sizeof limit.text, "%s",
                 all_bytes == UNBOUNDED ? "none" : SIZE(all_bytes));
    return limit;
}

static void write_row(struct output *out, const struct live_job *job)
{
    struct totals totals = {.outer_limit_bytes = UNBOUNDED};
    for (size_t i = 0; i < job->member_count; i++)
        add_member(&totals, job->members[i], live_job_record(job, job->members[i]));
    const double rate = totals.growth_bytes_per_second;
    char growth[32] = "-";
    if (totals.recorded > 0)
        snprintf(growth, sizeof growth, "%c%s/s", rate < 0 ? '-' : '+',
                 SIZE((uint64_t)(rate < 0 ? -rate : rate)));
    output_add(out, ROW, DECIMAL(job->first->pid, 0), DECIMAL((double)job->member_count, 0),
               SIZE(totals.own_bytes + totals.shared_bytes), limit_text(job, &totals).text,
               job->folder_count > 0 ? SIZE(totals.disk_bytes) : "-", growth,
               DURATION(process_age_ns(job->first)), state_of(job, &totals));
    /* The program's folders would crowd out its arguments. */
    const char *words = job->largest->command;
    const char *slash = memrchr(words, '/', strcspn(words, " "));
    char command[COMMAND_BYTES + 1];
    snprintf(command, sizeof command, "%.*s", COMMAND_BYTES, slash ? slash + 1 : words);
    output_shown(out, command);
    output_add(out, "\n");
}

static bool is_first_of_its_job(const struct processes *list, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (strcmp(list->all[i].job, list->all[index].job) == 0)
            return false;
    }
    return true;
}

int command_ps(int argc, char **argv)
{
    const struct usage usage = {
        .name = "ps",
        .operands = "",
        .description =
            "Lists your jobs that are running under spillway run on this host: their memory "
            "against their limits, what they have on disk, their growth over the last ten "
            "seconds, and their state. Give a job's PID to spillway watch, report or limit."};
    if (flags_parse(&usage, argc, argv) != 0)
        usage_error(&usage, "ps lists all your jobs.\n  Fix: for one, use spillway report PID.");
    struct processes list = processes_read();
    struct output out = {.fd = STDOUT_FILENO};
    output_add(&out, ROW "COMMAND\n", "PID", "PROCS", "MEMORY", "LIMIT", "ON DISK", "GROWTH",
               "TIME", "STATE");
    for (size_t i = 0; i < list.count; i++) {
        if (!list.all[i].job[0] || !is_first_of_its_job(&list, i))
            continue;
        struct live_job job = live_job_read(&list, list.all[i].job);
        if (job.member_count > 0)
            write_row(&out, &job);
        live_job_free(&job);
    }
    free(list.all);
    return output_finish(&out) ? EXIT_SUCCESS : EXIT_FAILURE;
}
