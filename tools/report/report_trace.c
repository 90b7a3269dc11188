#include "tools/report/internal.h"

struct trace {
    struct json json;
    const struct record *record;
    uint64_t track;     /* in place of the pid, which ranks on different hosts may share */
    uint64_t origin_ns; /* of this process, after the run's first */
};

static void open_event(struct trace *trace, const char *phase, const char *name, uint64_t tid,
                       uint64_t time_ns)
{
    struct json *json = &trace->json;
    json_open(json, NULL, '{');
    json_put_text(json, "ph", phase);
    json_put_text(json, "name", name);
    json_put_count(json, "pid", trace->track);
    json_put_count(json, "tid", tid);
    json_put_decimal(json, "ts", (double)add_u64(trace->origin_ns, time_ns) / 1e3);
}

static void close_arguments(struct trace *trace)
{
    json_close(&trace->json, '}');
    json_close(&trace->json, '}');
}

static void put_name(struct trace *trace, const char *kind, uint64_t tid, const char *name)
{
    open_event(trace, "M", kind, tid, 0);
    json_open(&trace->json, "args", '{');
    json_put_text(&trace->json, "name", name);
    close_arguments(trace);
}

static void put_call(struct trace *trace, uint32_t tid, const struct stored_entry *call,
                     bool is_in_flight)
{
    const struct record_base *base = trace->record->base;
    const bool has_length =
        (call->flags & ENTRY_TIMED) && (call->state == ENTRY_DONE || is_in_flight);
    const uint64_t length_ns =
        is_in_flight ? sub_u64(base->latest.time_ns, call->start_ns) : call->duration_ns;
    struct json *json = &trace->json;
    open_event(trace, has_length ? "X" : "i", base->routines[call->routine], tid, call->start_ns);
    if (has_length)
        json_put_decimal(json, "dur", (double)length_ns / 1e3);
    json_open(json, "args", '{');
    json_put_text(json, "shape", SHAPE(call));
    json_put_count(json, "flops", call->flops);
    json_put_count(json, "blocks", call->blocks);
    json_put_text(json, "outcome",
                  call->state == ENTRY_DONE ? outcome_name(call->outcome) : "unfinished");
    close_arguments(trace);
}

static void put_thread(struct trace *trace, const struct stored_ring *ring)
{
    put_name(trace, "thread_name", ring->tid, ring->name);
    for (uint64_t i = ring_oldest(&trace->record->contents, ring); i < ring->head; i++) {
        const struct stored_entry *call = &ring->entries[i % RECORD_ENTRIES];
        if (call->state != ENTRY_EMPTY)
            put_call(trace, ring->tid, call, call == ring_in_flight(ring));
    }
}

static void put_counters(struct trace *trace, const struct stored_sample *sample)
{
    struct json *json = &trace->json;
    open_event(trace, "C", "bytes", 0, sample->time_ns);
    json_open(json, "args", '{');
    json_put_count(json, "resident", sample->rss_bytes);
    json_put_count(json, "on heap", sample->heap_bytes);
    json_put_count(json, "spilled", sample->spilled_bytes);
    json_put_count(json, "read", sample->read_bytes);
    json_put_count(json, "written", sample->written_bytes);
    if (sample->allowed_bytes != UNBOUNDED)
        json_put_count(json, "allowed", sample->allowed_bytes);
    close_arguments(trace);
}

static void put_process(struct trace *trace)
{
    const struct record_base *base = trace->record->base;
    struct complaint name = {""};
    complain(&name, "%s (pid %d", path_last_part(base->process.arguments), base->process.pid);
    if (base->process.rank >= 0)
        complain(&name, ", rank %d", base->process.rank);
    complain(&name, ")%s", trace->record->damage ? " PARTIAL" : "");
    put_name(trace, "process_name", 0, name.text);
    for (uint32_t i = 0; i < base->sample_count; i++)
        put_counters(trace, &base->samples[i]);
    const struct stored_sample latest = sample_latest(base);
    put_counters(trace, &latest);
    for (uint32_t i = 0; i < trace->record->contents.ring_count; i++)
        put_thread(trace, trace->record->rings[i]);
}

void report_write_trace(struct output *out, const struct run *run, struct what_if what_if)
{
    (void)what_if;
    struct trace trace = {.json = {.out = out}};
    const uint64_t first_ns = run_start_unix_ns(run);
    json_open(&trace.json, NULL, '{');
    json_open(&trace.json, "traceEvents", '[');
    for (size_t i = 0; i < run->count; i++) {
        trace.record = run->records[i];
        trace.track = i + 1;
        trace.origin_ns = trace.record->base->process.start_unix_ns - first_ns;
        put_process(&trace);
    }
    json_close(&trace.json, ']');
    json_close(&trace.json, '}');
}
