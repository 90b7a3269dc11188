/* What follows the verdict: the work that was done, the setting, and the run's other processes. */
#include "tools/report/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHAPES = 5, MOST_JOB_HOLDERS = 8 };

static bool is_default(const char *setting)
{
    for (const struct option_row *row = option_table; row < option_table + OPTION_COUNT; row++) {
        const size_t length = strlen(row->name);
        if (strncmp(setting, row->name, length) == 0 && setting[length] == '=')
            return strcmp(setting + length + 1, row->default_text) == 0 ||
                   strcmp(row->name, "record") == 0;
    }
    return false;
}

static void write_setting(struct output *out, const struct record_base *base)
{
    const time_t start = (time_t)(base->process.start_unix_ns / SECOND_NS);
    char when[64] = "";
    struct tm local;
    if (localtime_r(&start, &local))
        strftime(when, sizeof when, "%Y-%m-%d %H:%M:%S %Z", &local);
    output_add(out, "  started   %s on ", when);
    output_shown(out, base->process.host);
    const char *label = "\n  options  ";
    for (const char *item = base->process.options; *item; item = list_next(item)) {
        if (is_default(item))
            continue;
        output_add(out, "%s ", label);
        output_shown(out, item);
        label = "";
    }
    for (uint32_t i = 0; i < base->blas_count; i++) {
        output_add(out, "\n  BLAS      ");
        output_shown(out, blas_words(&base->blas[i]).text);
    }
    output_add(out, "\n");
}

struct blas_text blas_words(const struct stored_blas *blas)
{
    const struct blas_identity *identity = &blas->identity;
    struct blas_text words;
    snprintf(words.text, sizeof words.text, "%s%s%s%s%s, %" PRIu32 " thread%s (%s)",
             identity->implementation, identity->version[0] ? " " : "", identity->version,
             identity->architecture[0] ? " " : "", identity->architecture, identity->threads,
             plural(identity->threads), path_last_part(blas->path));
    return words;
}

static void write_shapes(struct output *out, const struct run *run)
{
    size_t count = 0;
    struct work_row *rows = run_work(run, &count);
    if (count > 0)
        output_add(out, "\n  %-26s %10s %8s %11s %8s %11s %11s\n",
                   run->count > 1 ? "all processes, by shape" : "by shape", "calls", "blocked",
                   "time", "GFLOP/s", "read", "written");
    size_t shapes = 0;
    for (const struct work_row *row = rows; row < rows + count; row++) {
        const struct stored_tally *tally = &row->tally;
        shapes = row->is_shape ? shapes + 1 : 0;
        if (shapes > MOST_SHAPES)
            continue;
        work_label_write(out, row);
        output_add(out, " %10" PRIu64 " %8" PRIu64 " %11s %8s %11s %11s\n", tally->calls,
                   tally->blocked_calls, DURATION(tally_ns(tally)), DECIMAL(gigaflops(tally), 1),
                   SIZE(tally->read_bytes), SIZE(tally->written_bytes));
    }
    free(rows);
}

void work_label_write(struct output *out, const struct work_row *row)
{
    if (row->is_shape) {
        output_add(out, "    %-24s", SHAPE(&row->tally));
        return;
    }
    output_add(out, "  ");
    output_shown(out, row->routine);
    output_add(out, "%*s", (int)sub_u64(26, strlen(row->routine)), "");
}

void processes_write(struct output *out, const struct run *run, enum moment moment, size_t most)
{
    size_t hidden = 0;
    size_t shown = 0;
    output_add(out, "  %4s %8s %11s %11s %11s  %s\n", "rank", "pid",
               moment == AT_PEAK ? "peak" : "resident", "spilled", "time", "process");
    for (size_t i = 0; i < run->count; i++) {
        const struct record *record = run->records[i];
        const struct record_base *base = record->base;
        const struct stored_process *process = &base->process;
        if (!run_shows(run, record) && ++hidden)
            continue;
        if ((!ending_is_abrupt(record) || ending_was_asked_for(record)) && ++shown > most)
            continue;
        output_add(
            out, "  %4s %8" PRId32 " %11s %11s %11s  ",
            process->rank < 0 ? "-" : DECIMAL(process->rank, 0), process->pid,
            SIZE(moment == AT_PEAK ? base->peak_rss_bytes : base->latest.rss_bytes),
            SIZE(moment == AT_PEAK ? base->peak_spilled_bytes : sample_latest(base).spilled_bytes),
            DURATION(base->latest.time_ns));
        output_shown(out, path_last_part(process->arguments));
        output_add(out, " on ");
        output_shown(out, process->host);
        output_add(out, " %s%s\n", ending_of(record).words, record->damage ? " (PARTIAL)" : "");
    }
    if (shown > most)
        output_add(out, "  and %zu more\n", shown - most);
    if (hidden > 0)
        output_add(out, "  and %zu with no large allocation or BLAS call\n", hidden);
}

void job_write(struct output *out, const struct run *run)
{
    const struct job_memory job = job_memory_of(run);
    struct text text = {.length = 0};
    text_add(&text, "%zu processes peaked together at %s, %s in, with shared pages counted once.",
             job.process_count, SIZE(job.peak.rss_bytes), DURATION(job.peak.time_ns));
    job_add_advice(&text, run, &job);
    summary_paragraph(out, "job", text.bytes);
    free(job.samples);
}

void report_write_text(struct output *out, const struct run *run, struct what_if what_if)
{
    const struct record *record = run_main_record(run);
    verdict_write(out, record, what_if);
    if (run_shown_count(run) > 1)
        job_write(out, run);
    output_add(out, "\n");
    write_setting(out, record->base);
    summary_work(out, &record->contents, RECORD_ROUTINES);
    if (run->count > 1) {
        output_add(out, "\n%zu processes:\n", run->count);
        processes_write(out, run, AT_PEAK, SIZE_MAX);
        output_add(out, "\n  held      by all processes, each when it needed most:\n");
        records_write_holders(out, run->records, run->count, AT_PEAK, MOST_JOB_HOLDERS);
    }
    write_shapes(out, run);
}
