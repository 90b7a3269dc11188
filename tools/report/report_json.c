#include "tools/report/internal.h"

#include <stdio.h>
#include <stdlib.h>

static void put_ending(struct json *json, const struct record *record)
{
    static const char *const kinds[] = {[ENDING_RUNNING] = "running",
                                        [ENDING_EXITED] = "exited",
                                        [ENDING_REPLACED] = "replaced",
                                        [ENDING_SIGNALLED] = "signalled",
                                        [ENDING_VANISHED] = "vanished"};
    static const char *const answers[] = {[MEMORY_KILL_UNKNOWN] = "unknown",
                                          [MEMORY_KILL_NO] = "no",
                                          [MEMORY_KILL_POSSIBLE] = "possibly",
                                          [MEMORY_KILL_YES] = "yes"};
    const struct ending ending = ending_of(record);
    json_open(json, "ending", '{');
    json_put_text(json, "kind", kinds[ending.kind]);
    json_put_count(json, "signal",
                   ending.kind == ENDING_SIGNALLED ? record->base->exit_info.signal : UNBOUNDED);
    json_put_text(json, "killed_for_memory", answers[ending.memory_kill]);
    json_put_text(json, "words", ending.words);
    json_put_text(json, "evidence", ending.evidence);
    json_close(json, '}');
}

static void put_diagnosis(struct json *json, const char *kind, const struct diagnosis *diagnosis)
{
    json_open(json, "diagnosis", '{');
    json_put_text(json, "kind", kind);
    json_open(json, "words", '[');
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        if (diagnosis_has(diagnosis, trouble))
            json_put_text(json, NULL, diagnosis->evidence[trouble].bytes);
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_account(struct json *json, const struct record_base *base)
{
    const struct account peak = account_at(base, AT_PEAK);
    json_open(json, "held", '{');
#define PUT(field) json_put_count(json, #field, peak.field)
    PUT(large_bytes);
    PUT(estimated_bytes);
    PUT(other_bytes);
    PUT(stack_bytes);
    PUT(code_bytes);
    PUT(file_bytes);
    PUT(shared_memory_bytes);
    PUT(workspace_bytes);
    PUT(away_bytes);
    PUT(unseen_bytes);
    PUT(untouched_bytes);
#undef PUT
    json_close(json, '}');
}

static void put_curve(struct json *json, const struct advice *advice)
{
    enum { STEPS = 40 };
    const struct limit_curve *curve = &advice->curve;
    if (!advice->has_curve) {
        json_put_null(json, "curve");
        return;
    }
    json_open(json, "curve", '{');
    json_put_flag(json, "is_bound", curve->is_bound);
    json_put_seconds(json, "in_memory_seconds", curve->in_memory_ns);
    json_open(json, "points", '[');
    const uint64_t span_bytes = curve->fitting_limit_bytes - curve->least_limit_bytes;
    for (uint64_t step = 0; step <= STEPS; step++) {
        const uint64_t limit_bytes = curve->fitting_limit_bytes -
                                     (step == 0 ? span_bytes : span_bytes / STEPS * (STEPS - step));
        const struct curve_point point = limit_curve_at(curve, limit_bytes);
        json_open(json, NULL, '{');
        json_put_count(json, "limit_bytes", limit_bytes);
        json_put_seconds(json, "seconds", point.elapsed_ns);
        json_put_count(json, "disk_bytes", point.disk_bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_recommendation(struct json *json, const struct record *record,
                               struct what_if what_if)
{
    const struct recommendation recommendation = recommendation_for(record, what_if);
    const struct advice *advice = &recommendation.advice;
    put_diagnosis(json, recommendation.kind, &advice->diagnosis);
    put_curve(json, advice);
    json_open(json, "advice", '{');
    json_put_count(json, "need_bytes", advice->need_bytes);
    json_put_count(json, "limit_to_fit_bytes", advice->limit_to_fit_bytes);
    json_put_count(json, "limit_to_run_well_bytes", advice->good_limit_bytes);
    json_put_count(json, "limit_bytes", advice->limit_bytes);
    json_put_count(json, "disk_bytes", advice->disk_bytes);
    if (recommendation.estimated_ns == UNBOUNDED)
        json_put_null(json, "estimated_seconds");
    else
        json_put_seconds(json, "estimated_seconds", recommendation.estimated_ns);
    json_open(json, "words", '[');
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (advice->sentences[topic][0])
            json_put_text(json, NULL, advice->sentences[topic]);
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_sample(struct json *json, const char *key, const struct stored_sample *sample)
{
    const struct parts parts = sample_parts(sample);
    json_open(json, key, '{');
    json_put_seconds(json, "seconds", sample->time_ns);
    json_put_count(json, "rss_bytes", sample->rss_bytes);
    json_put_count(json, "heap_resident_bytes", parts.heap_bytes);
    json_put_count(json, "spill_resident_bytes", parts.spill_bytes);
    json_put_count(json, "workspace_bytes", parts.workspace_bytes);
    json_put_count(json, "untracked_bytes", parts.untracked_bytes);
    json_put_count(json, "mapped_bytes", parts.mapped_bytes);
    json_put_count(json, "heap_bytes", sample->heap_bytes);
    json_put_count(json, "spilled_bytes", sample->spilled_bytes);
    json_put_count(json, "allowed_bytes", sample->allowed_bytes);
    json_put_count(json, "disk_read_bytes", sample->read_bytes);
    json_put_count(json, "disk_written_bytes", sample->written_bytes);
    json_close(json, '}');
}

static void put_timeline(struct json *json, const struct record_base *base)
{
    json_open(json, "timeline", '[');
    for (uint32_t i = 0; i < base->sample_count; i++) {
        if (base->samples[i].time_ns < base->latest.time_ns)
            put_sample(json, NULL, &base->samples[i]);
    }
    const struct stored_sample latest = sample_latest(base);
    put_sample(json, NULL, &latest);
    json_close(json, ']');
}

static void put_modules(struct json *json, const struct record_base *base)
{
    json_open(json, "modules", '[');
    for (uint32_t i = 0; i < base->module_count; i++) {
        const struct stored_module *module = &base->modules[i];
        char id[2 * sizeof module->build_id + 1] = "";
        for (size_t byte = 0; byte < module->build_id_bytes; byte++)
            snprintf(id + 2 * byte, 3, "%02x", module->build_id[byte]);
        json_open(json, NULL, '{');
        json_put_text(json, "path", module->path);
        json_put_text(json, "build_id", id);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_job(struct json *json, const struct run *run)
{
    const struct job_memory job = job_memory_of(run);
    struct text advice = {.length = 0};
    job_add_advice(&advice, run, &job);
    json_open(json, "job", '{');
    json_put_seconds(json, "start_time", job.start_unix_ns);
    json_put_count(json, "processes", job.process_count);
    json_put_count(json, "peak_rss_bytes", job.peak.rss_bytes);
    json_put_seconds(json, "peak_seconds", job.peak.time_ns);
    json_put_text(json, "advice", advice.bytes + (advice.length > 0));
    json_open(json, "timeline", '[');
    for (size_t i = 0; i < job.sample_count && run->count > 1; i++) {
        json_open(json, NULL, '{');
        json_put_seconds(json, "seconds", job.samples[i].time_ns);
        json_put_count(json, "rss_bytes", job.samples[i].rss_bytes);
        json_put_count(json, "spilled_bytes", job.samples[i].spilled_bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    free(job.samples);
}

void report_write_json(struct output *out, const struct run *run, struct what_if what_if)
{
    struct json json = {.out = out};
    const struct record *main_record = run_main_record(run);
    contents_json_open(&json);
    for (size_t i = 0; i < run->count; i++) {
        const struct record *record = run->records[i];
        json_open(&json, NULL, '{');
        json_put_text(&json, "record", record->path);
        json_put_flag(&json, "main", record == main_record);
        json_put_flag(&json, "partial", record->damage != NULL);
        json_put_text(&json, "damage", record->damage ? record->damage : "");
        json_put_text(&json, "naming_note", record->naming_note ? record->naming_note : "");
        put_ending(&json, record);
        put_recommendation(&json, record, what_if);
        const struct stored_sample at_peak = sample_at_peak(record->base);
        put_sample(&json, "at_peak", &at_peak);
        put_account(&json, record->base);
        contents_json_members(&json, &record->contents);
        put_timeline(&json, record->base);
        put_modules(&json, record->base);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    put_job(&json, run);
    json_close(&json, '}');
}
