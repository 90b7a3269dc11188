/*
 * Each record says how much of its RSS is shared, but not with whom. Processes that were forked
 * from one another are taken to share one set of pages, as large as the most that any of them
 * shares. So are the other processes of each host, whose set may lie within the first.
 */
#include "tools/report/internal.h"

#include <stdlib.h>
#include <string.h>

/* More than this are thinned out, since each takes a look at every process. */
enum { MOST_MOMENTS = 4096 };

struct member {
    const struct record_base *base;
    uint64_t start_ns;
    size_t group; /* the first member of the set that it shares pages with */
    bool has_relatives;
    uint32_t next_sample;
    uint64_t group_bytes; /* at one moment, for a group's first member */
};

static bool on_one_host(const struct member *a, const struct member *b)
{
    return strcmp(a->base->process.host, b->base->process.host) == 0;
}

/* A parent has its child's rank and started before it, so it comes first in the run. */
static void find_groups(struct member *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct member *child = &members[i];
        child->group = i;
        for (size_t j = i; child->base->process.forked && j-- > 0 && child->group == i;) {
            if (members[j].base->process.pid == child->base->process.parent_pid &&
                on_one_host(child, &members[j])) {
                child->group = members[j].group;
                child->has_relatives = members[j].has_relatives = true;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; !members[i].has_relatives && j < i && members[i].group == i; j++) {
            if (!members[j].has_relatives && on_one_host(&members[i], &members[j]))
                members[i].group = j;
        }
    }
}

/* Moments have to be asked for in order. */
static struct job_sample sample_at(struct member *members, size_t count, uint64_t time_ns)
{
    struct job_sample sum = {.time_ns = time_ns};
    for (struct member *member = members; member < members + count; member++) {
        const struct record_base *base = member->base;
        member->group_bytes = 0;
        if (time_ns < member->start_ns || time_ns - member->start_ns > base->latest.time_ns)
            continue;
        while (member->next_sample < base->sample_count &&
               base->samples[member->next_sample].time_ns <= time_ns - member->start_ns)
            member->next_sample++;
        if (member->next_sample == 0)
            continue;
        const struct stored_sample *sample = &base->samples[member->next_sample - 1];
        const uint64_t shared_bytes =
            min_u64(base->samples_shared_bytes[member->next_sample - 1], sample->rss_bytes);
        sum.rss_bytes = add_u64(sum.rss_bytes, sample->rss_bytes - shared_bytes);
        sum.spilled_bytes = add_u64(sum.spilled_bytes, sample->spilled_bytes);
        members[member->group].group_bytes =
            max_u64(members[member->group].group_bytes, shared_bytes);
    }
    uint64_t shared_bytes[2] = {0};
    for (const struct member *member = members; member < members + count; member++)
        shared_bytes[member->has_relatives] =
            add_u64(shared_bytes[member->has_relatives], member->group_bytes);
    sum.rss_bytes = add_u64(sum.rss_bytes, max_u64(shared_bytes[0], shared_bytes[1]));
    return sum;
}

/* The times of the members' samples, and always that of each one's highest. */
static void choose_moments(struct job_memory *job, const struct member *members, size_t count)
{
    size_t all = 0;
    for (size_t i = 0; i < count; i++)
        all += members[i].base->sample_count;
    const size_t stride = all / MOST_MOMENTS + 1;
    job->samples = must_allocate(all / stride + 2 * count + 1, sizeof *job->samples);
    size_t seen = 0;
    for (const struct member *member = members; member < members + count; member++) {
        const struct stored_sample *samples = member->base->samples;
        const struct stored_sample *highest = samples;
        for (const struct stored_sample *one = samples; one < samples + member->base->sample_count;
             one++) {
            highest = one->rss_bytes > highest->rss_bytes ? one : highest;
            if (seen++ % stride == 0)
                job->samples[job->sample_count++].time_ns = add_u64(member->start_ns, one->time_ns);
        }
        if (stride > 1)
            job->samples[job->sample_count++].time_ns = add_u64(member->start_ns, highest->time_ns);
    }
    qsort(job->samples, job->sample_count, sizeof *job->samples, by_first_number);
}

/*
 * A temporary record starts late, and a small process leaves none. But under job_limit each process
 * reads the others' memory, and near that limit it counts what they share once, except libraries.
 */
static void raise_to_own_reading(struct job_sample *peak, const struct member *member)
{
    const struct stored_fullest *seen = &member->base->job_fullest;
    const uint64_t bytes = sub_u64(
        seen->rss_bytes, seen->library_bytes - seen->library_bytes / max_u64(seen->processes, 1));
    if (seen->rss_bytes > member->base->limits.job_bytes / 2 && bytes > peak->rss_bytes)
        *peak = (struct job_sample){add_u64(member->start_ns, seen->time_ns), .rss_bytes = bytes};
}

struct job_memory job_memory_of(const struct run *run)
{
    struct job_memory job = {.start_unix_ns = run_start_unix_ns(run),
                             .process_count = run_shown_count(run)};
    struct member *members = must_allocate(run->count, sizeof *members);
    for (size_t i = 0; i < run->count; i++) {
        const struct record_base *base = run->records[i]->base;
        members[i] =
            (struct member){base, .start_ns = base->process.start_unix_ns - job.start_unix_ns};
        /* The kernel's own peak may have fallen between two samples. */
        if (base->peak_rss_bytes > job.peak.rss_bytes)
            job.peak = (struct job_sample){add_u64(members[i].start_ns, base->at_peak.time_ns),
                                           base->peak_rss_bytes, base->peak_spilled_bytes};
        raise_to_own_reading(&job.peak, &members[i]);
    }
    find_groups(members, run->count);
    choose_moments(&job, members, run->count);
    for (struct job_sample *sample = job.samples; sample < job.samples + job.sample_count;
         sample++) {
        *sample = sample_at(members, run->count, sample->time_ns);
        if (sample->rss_bytes > job.peak.rss_bytes)
            job.peak = *sample;
    }
    free(members);
    return job;
}

void job_add_advice(struct text *text, const struct run *run, const struct job_memory *job)
{
    const struct stored_limits *limits = &run_main_record(run)->base->limits;
    if (job->process_count > 1 && job->peak.rss_bytes > limits->option_bytes &&
        limits->job_bytes == UNBOUNDED)
        text_add(text,
                 " That is over --limit, which applies to each process alone. To keep their sum "
                 "within it, use --job-limit %s.",
                 size_exact_text(limits->option_bytes).text);
}
