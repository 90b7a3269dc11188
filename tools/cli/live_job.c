#include "tools/cli/internal.h"

#include "tools/report/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_older(const struct process *a, const struct process *b)
{
    return a->stat.start_ticks < b->stat.start_ticks;
}

static void add_folder(struct live_job *job, const char *folder)
{
    struct run_note note;
    for (size_t i = 0; i < job->folder_count; i++) {
        if (strcmp(job->folders[i], folder) == 0)
            return;
    }
    if (!run_note_read(folder, &note))
        return;
    job->folders = must_grow(job->folders, job->folder_count + 1, sizeof *job->folders);
    job->folders[job->folder_count++] = folder;
    job->limits.each_bytes = min_u64(job->limits.each_bytes, note.limits.each_bytes);
    job->limits.job_bytes = min_u64(job->limits.job_bytes, note.limits.job_bytes);
    job->slurm_bytes = min_u64(job->slurm_bytes, note.slurm_bytes);
    run_add_path(&job->run, folder, &(struct complaint){""});
}

struct live_job live_job_read(const struct processes *list, const char *mark)
{
    struct live_job job = {.limits = {UNBOUNDED, UNBOUNDED}, .slurm_bytes = UNBOUNDED};
    job.members = must_allocate(list->count, sizeof(const struct process *));
    for (const struct process *one = list->all; one < list->all + list->count; one++) {
        if (!mark[0] || strcmp(one->job, mark) != 0)
            continue;
        add_folder(&job, one->folder);
        if (!job.first || is_older(one, job.first))
            job.first = one;
        if (one->is_spillway)
            continue;
        job.members[job.member_count++] = one;
        if (!job.largest || one->rss_bytes > job.largest->rss_bytes)
            job.largest = one;
    }
    return job;
}

const struct record *live_job_record(const struct live_job *job, const struct process *process)
{
    for (size_t i = 0; i < job->run.count; i++) {
        const struct record *record = job->run.records[i];
        if (record->is_live && record->base->process.pid == process->pid)
            return record;
    }
    return NULL;
}

void live_job_free(struct live_job *job)
{
    run_free(&job->run);
    free(job->members);
    free(job->folders);
}

bool operand_is_pid(const char *operand, pid_t *pid)
{
    return pid_parse(operand, pid) && access(operand, F_OK) != 0;
}

static const char *way_to_more(const struct process *process, const struct live_job *job)
{
    if (!process->job[0])
        return "It is not under spillway run, so this is all that /proc knows. To see which lines "
               "hold its memory, start it with: spillway run -- PROGRAM";
    if (job->folder_count == 0)
        return "Its job keeps no records, or its spillway run has ended. To see which lines hold "
               "its memory, start it without --stats off.";
    return "It has no record yet. One begins at its first large allocation or BLAS call, or at "
           "32 MiB of small allocations.";
}

void process_write_text(struct output *out, const struct process *process,
                        const struct live_job *job)
{
    output_shown(out, process->command);
    output_add(out, " (pid %d) is still running, after %s.\n", (int)process->pid,
               DURATION(process_age_ns(process)));
    output_add(out, "  memory    %s now; peak %s\n", SIZE(process->rss_bytes),
               SIZE(process->peak_rss_bytes));
    output_add(
        out, "  held      %s private, %s of shared memory, %s of code and mapped files\n",
        SIZE(process->anonymous_bytes), SIZE(process->shared_memory_bytes),
        SIZE(sub_u64(process->rss_bytes, process->anonymous_bytes + process->shared_memory_bytes)));
    if (process->kernel_swap_bytes > 0)
        output_add(out, "  swapped   %s more, by the kernel\n", SIZE(process->kernel_swap_bytes));
    summary_paragraph(out, "more", way_to_more(process, job));
}

void process_write_json(struct output *out, const struct process *process,
                        const struct live_job *job)
{
    struct json json = {.out = out};
    contents_json_open(&json);
    json_close(&json, ']');
    json_open(&json, "unrecorded", '{');
    json_put_count(&json, "pid", (uint64_t)process->pid);
    json_put_text(&json, "command_line", process->command);
    json_put_seconds(&json, "seconds", process_age_ns(process));
#define PUT(field) json_put_count(&json, #field, process->field)
    PUT(rss_bytes);
    PUT(peak_rss_bytes);
    PUT(anonymous_bytes);
    PUT(shared_memory_bytes);
    PUT(kernel_swap_bytes);
#undef PUT
    json_put_text(&json, "words", way_to_more(process, job));
    json_close(&json, '}');
    json_close(&json, '}');
}

const struct process *live_job_subject(struct live_job *job, const struct process *asked)
{
    const struct process *chosen = NULL;
    for (size_t i = 0; i < job->member_count && !(chosen && chosen->pid == asked->pid); i++) {
        const struct process *one = job->members[i];
        if (live_job_record(job, one) &&
            (one->pid == asked->pid || !chosen || one->rss_bytes > chosen->rss_bytes))
            chosen = one;
    }
    job->run.chosen_pid = chosen ? chosen->pid : 0;
    return asked->is_spillway && job->largest ? job->largest : asked;
}
