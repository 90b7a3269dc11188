#include "shim/record/summary/internal.h"

#include "planner/pools/pools.h"

#include <string.h>

enum { JSON_FORMAT_VERSION = 1 };

void contents_json_open(struct json *json)
{
    json_open(json, NULL, '{');
    json_put_count(json, "format", JSON_FORMAT_VERSION);
    json_open(json, "processes", '[');
}

static void put_settings(struct json *json, const char *key, const char *list)
{
    json_open(json, key, '{');
    for (const char *item = list; *item; item = list_next(item)) {
        char name[64] = "";
        const size_t length = strcspn(item, "=#");
        if (length < sizeof name && item[length] == '=')
            json_put_text(json, memcpy(name, item, length), item + length + 1);
    }
    json_close(json, '}');
}

static void put_process(struct json *json, const struct record_base *base)
{
    const struct stored_process *process = &base->process;
    const bool has_exited = base->start.flags & RECORD_FINISHED;
    json_put_count(json, "pid", (uint32_t)process->pid);
    json_put_text(json, "command", process->arguments);
    json_open(json, "arguments", '[');
    for (const char *word = list_next(process->arguments);
         word < process->arguments + process->argument_bytes; word = list_next(word))
        json_put_text(json, NULL, word);
    json_close(json, ']');
    json_put_count(json, "parent_pid", (uint32_t)process->parent_pid);
    json_put_count(json, "rank", process->rank < 0 ? UNBOUNDED : (uint64_t)process->rank);
    JSON_PUT_STORED_TEXT(json, "host", process->host);
    JSON_PUT_STORED_TEXT(json, "job", process->job);
    JSON_PUT_STORED_TEXT(json, "version", process->version);
    json_put_seconds(json, "start_time", process->start_unix_ns);
    json_put_seconds(json, "seconds", base->latest.time_ns);
    json_put_seconds(json, "cleared_at_seconds", base->clear.time_ns);
    json_put_count(json, "exit_status", has_exited ? (uint8_t)base->exit_status : UNBOUNDED);
    put_settings(json, "options", process->options);
    put_settings(json, "environment", process->environment);
}

/* A clear or a fork resets the count of misses, and leaves the gauge as it was. */
static void put_last_miss(struct json *json, const struct contents *contents)
{
    static const char *const reasons[] = {[MISS_NEVER_LOADED] = "never_loaded",
                                          [MISS_EVICTED] = "evicted",
                                          [MISS_FREED] = "freed",
                                          [MISS_PARTLY_RESIDENT] = "partly_resident"};
    const uint64_t stored = contents->base->gauges[GAUGE_LAST_MISS];
    if (stored == 0 || stored > sizeof reasons / sizeof *reasons ||
        contents_counter(contents, COUNTER_CACHE_MISSES) == 0)
        json_put_null(json, "last_cache_miss");
    else
        json_put_text(json, "last_cache_miss", reasons[stored - 1]);
}

static void put_spill_files(struct json *json, const uint64_t *gauges)
{
    if (gauges[GAUGE_POOLS] == 0) {
        json_put_null(json, "spill_files");
        return;
    }
    json_open(json, "spill_files", '{');
    json_put_count(json, "count", gauges[GAUGE_POOLS]);
    json_put_count(json, "free_bytes", gauges[GAUGE_POOL_FREE_BYTES]);
    json_put_count(json, "largest_span_bytes", gauges[GAUGE_POOL_LARGEST_SPAN_BYTES]);
    json_close(json, '}');
}

static void put_swap(struct json *json, const struct contents *contents)
{
    const enum pause_obstacle obstacle = base_pause_obstacle(contents->base);
    json_open(json, "swap", '{');
    json_put_count(json, "peak_swapped_bytes", contents->base->gauges[GAUGE_PEAK_SWAPPED_BYTES]);
    json_put_count(json, "written_bytes", contents_counter(contents, COUNTER_SWAP_WRITTEN_BYTES));
    json_put_count(json, "evicted_bytes", contents_counter(contents, COUNTER_SWAP_EVICTED_BYTES));
    json_put_count(json, "pauses", contents_counter(contents, COUNTER_PAUSES));
    json_put_seconds(json, "paused_seconds", contents_counter(contents, COUNTER_PAUSED_NS));
    json_put_seconds(json, "braked_seconds", contents_counter(contents, COUNTER_BRAKED_NS));
    json_put_seconds(json, "waited_seconds", contents_counter(contents, COUNTER_WAITED_NS));
    json_put_text(json, "obstacle", pause_obstacle_name(obstacle));
    json_put_text(json, "obstacle_words",
                  obstacle == OBSTACLE_NONE ? NULL : pause_obstacle_text(obstacle));
    json_close(json, '}');
}

static void put_counters(struct json *json, const struct contents *contents)
{
#define KEY_OF(code, key) key,
    static const char *const counters[] = {COUNTERS(KEY_OF)};
    static const char *const gauges[] = {GAUGES(KEY_OF)};
#undef KEY_OF
    json_open(json, "counters", '{');
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (counters[counter])
            json_put_count(json, counters[counter], contents_counter(contents, counter));
    }
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        if (gauges[gauge])
            json_put_count(json, gauges[gauge], contents->base->gauges[gauge]);
    }
    json_close(json, '}');
}

static void put_fullest(struct json *json, const char *key, const struct stored_fullest *fullest)
{
    if (fullest->processes == 0) {
        json_put_null(json, key);
        return;
    }
    json_open(json, key, '{');
    json_put_count(json, "rss_bytes", fullest->rss_bytes);
    json_put_count(json, "shared_memory_bytes", fullest->shared_memory_bytes);
    json_put_count(json, "library_bytes", fullest->library_bytes);
    json_put_count(json, "processes", fullest->processes);
    json_close(json, '}');
}

static void put_memory(struct json *json, const struct contents *contents)
{
    const struct record_base *base = contents->base;
    const struct limit limit = tightest_limit(&base->limits);
    json_put_count(json, "peak_rss_bytes", base->peak_rss_bytes);
    json_put_count(json, "peak_spilled_bytes", base->peak_spilled_bytes);
    json_put_count(json, "peak_tracked_bytes", base->peak_tracked_bytes);
    json_put_count(json, "limit_bytes", limit.bytes);
    json_put_text(json, "limit_source", limit.source);
    if (base->limits.changed_ns != 0)
        json_put_seconds(json, "limit_changed_at_seconds", base->limits.changed_ns);
    json_put_count(json, "data_limit_bytes", base->limits.data_bytes);
    json_put_count(json, "overshoot_bytes", overshoot_bytes(base));
    put_fullest(json, "fullest", &base->own_fullest);
    put_fullest(json, "job_fullest", &base->job_fullest);
    JSON_PUT_STORED_TEXT(json, "shared_memory_name", base->shared_memory_name);
    json_put_count(json, "policy_shortfall_bytes", base->worst_shortfall.policy_shortfall_bytes);
    json_put_count(json, "hard_shortfall_bytes", base->worst_shortfall.hard_shortfall_bytes);
    json_put_count(json, "disk_read_bytes", contents_read_bytes(contents));
    json_put_count(json, "disk_written_bytes", contents_written_bytes(contents));
    put_counters(json, contents);
    put_last_miss(json, contents);
    put_spill_files(json, base->gauges);
    put_swap(json, contents);
}

static void put_texts(struct json *json, const char *key, const char (*texts)[256], size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_put_text(json, NULL, texts[i]);
    json_close(json, ']');
}

static void put_libraries(struct json *json, const struct record_base *base)
{
    json_open(json, "blas", '[');
    for (const struct stored_blas *blas = base->blas; blas < base->blas + base->blas_count;
         blas++) {
        json_open(json, NULL, '{');
        json_put_text(json, "implementation", blas->identity.implementation);
        json_put_text(json, "version", blas->identity.version);
        json_put_text(json, "architecture", blas->identity.architecture);
        json_put_text(json, "threading", blas->identity.threading);
        json_put_count(json, "threads", blas->identity.threads);
        json_put_count(json, "integer_bytes", blas->identity.integer_bytes);
        json_put_text(json, "path", blas->path);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void contents_json_tally(struct json *json, const struct stored_tally *tally)
{
    json_put_count(json, "calls", tally->calls);
    json_put_count(json, "blocked_calls", tally->blocked_calls);
    json_put_count(json, "flops", tally->flops);
    json_put_seconds(json, "seconds", tally_ns(tally));
    json_put_flag(json, "seconds_estimated", tally_is_estimated(tally));
    json_put_count(json, "operand_bytes", tally->operand_bytes);
    json_put_count(json, "blocks", tally->blocks);
    json_put_count(json, "widest_columns", tally->widest_columns);
    json_put_count(json, "narrowest_columns", tally->narrowest_columns);
    json_put_count(json, "read_bytes", tally->read_bytes);
    json_put_count(json, "written_bytes", tally->written_bytes);
    json_open(json, "limited_by", '[');
    for (unsigned constraint = 0; tally->constraints >> constraint; constraint++) {
        if (tally->constraints >> constraint & 1)
            json_put_text(json, NULL, constraint_name(constraint));
    }
    json_close(json, ']');
}

void contents_json_dimensions(struct json *json, uint64_t m, uint64_t n, uint64_t k)
{
    json_put_count(json, "m", m);
    json_put_count(json, "n", n);
    json_put_count(json, "k", k);
}

static void put_routine(struct json *json, const struct contents *contents, uint32_t routine)
{
    const struct stored_tally tally = contents_routine(contents, routine);
    if (tally.calls == 0)
        return;
    json_open(json, contents->base->routines[routine], '{');
    contents_json_tally(json, &tally);
    json_open(json, "outcomes", '{');
    uint64_t small_calls = tally.calls;
    for (unsigned outcome = OUTCOME_SMALL + 1; outcome < RECORD_OUTCOMES; outcome++) {
        const uint64_t calls = contents->totals.outcomes[routine][outcome];
        small_calls = sub_u64(small_calls, calls);
        if (calls > 0)
            json_put_count(json, outcome_name(outcome), calls);
    }
    if (small_calls > 0)
        json_put_count(json, outcome_name(OUTCOME_SMALL), small_calls);
    json_close(json, '}');
    json_open(json, "shapes", '[');
    for (size_t i = 0; i < RECORD_SHAPES; i++) {
        const struct stored_tally *shape = &contents->totals.shapes[i];
        if (shape->calls == 0 || shape->routine != routine)
            continue;
        json_open(json, NULL, '{');
        contents_json_dimensions(json, shape->m, shape->n, shape->k);
        contents_json_tally(json, shape);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_plan(struct json *json, const struct stored_detail *detail)
{
    json_open(json, "plan", '{');
    json_put_text(json, "source", headroom_source_name(detail->source));
    json_put_text(json, "constraint", constraint_name(detail->constraint));
    json_put_text(json, "limited_by", constraint_name(detail->limited_by));
#define PUT(name, where) json_put_count(json, #name, detail->name);
    DETAIL_NUMBERS(PUT)
#undef PUT
    json_close(json, '}');
}

static void put_dispatch(struct json *json, const struct contents *contents,
                         const struct stored_ring *ring, uint64_t sequence)
{
    const struct stored_entry entry = ring->entries[sequence % RECORD_ENTRIES];
    if (entry.state == ENTRY_EMPTY)
        return;
    const bool is_done = entry.state == ENTRY_DONE;
    json_open(json, NULL, '{');
    json_put_text(json, "routine", contents->base->routines[entry.routine % RECORD_ROUTINES]);
    contents_json_dimensions(json, entry.m, entry.n, entry.k);
    json_put_count(json, "blocks", entry.blocks);
    json_put_count(json, "flops", entry.flops);
    json_put_count(json, "operand_bytes", entry.operand_bytes);
    json_put_text(json, "outcome", is_done ? outcome_name(entry.outcome) : "unfinished");
    json_put_seconds(json, "start_seconds", entry.start_ns);
    if (is_done && (entry.flags & ENTRY_TIMED))
        json_put_seconds(json, "seconds", entry.duration_ns);
    else
        json_put_null(json, "seconds");
    const struct stored_detail *detail = ring_detail(ring, sequence);
    if (detail)
        put_plan(json, detail);
    json_close(json, '}');
}

static void put_thread(struct json *json, const struct contents *contents,
                       const struct stored_ring *ring)
{
    const uint64_t head = ring->head;
    json_open(json, NULL, '{');
    json_put_count(json, "tid", ring->tid);
    json_put_text(json, "name", ring->name);
    json_put_count(json, "calls",
                   ring->epoch == contents->base->start.epoch ? sub_u64(head, ring->first) : 0);
    json_open(json, "dispatches", '[');
    for (uint64_t sequence = ring_oldest(contents, ring); sequence < head; sequence++)
        put_dispatch(json, contents, ring, sequence);
    json_close(json, ']');
    json_close(json, '}');
}

static void put_place(struct json *json, const struct place *place)
{
    json_put_text(json, "function", place->function);
    json_put_text(json, "file", place->file);
    json_put_count(json, "line", place->line);
    json_put_text(json, "module", place->module);
    json_put_count(json, "offset", place->offset);
}

static void put_site(struct json *json, const struct contents *contents, const struct account *peak,
                     uint32_t number)
{
    static const char *const kinds[] = {"unknown", "allocation", "static", "small", "mmap"};
    const struct stored_site *site = &contents->base->sites[number];
    const struct holding at_peak = site_at_peak(contents->base, site);
    const struct holding touched = account_site(contents->base, peak, site);
    const struct place first = contents_place(contents, number, 0);
    json_open(json, NULL, '{');
    put_place(json, &first);
    json_put_text(json, "kind", kinds[site->kind]);
    json_put_flag(json, "estimated", site_is_estimated(site));
    json_put_count(json, "live_bytes", add_u64(site->heap_bytes, site->spilled_bytes));
    json_put_count(json, "peak_bytes", site->peak_bytes);
    json_put_count(json, "peak_spilled_bytes", site->peak_spilled_bytes);
    json_put_count(json, "at_peak_bytes", add_u64(at_peak.heap_bytes, at_peak.spilled_bytes));
    json_put_count(json, "at_peak_touched_bytes",
                   add_u64(touched.heap_bytes, touched.spilled_bytes));
    json_put_count(json, "allocations", site->allocations);
    json_open(json, "callers", '[');
    for (size_t depth = 1; depth < contents_depth(contents, number); depth++) {
        const struct place caller = contents_place(contents, number, depth);
        json_open(json, NULL, '{');
        put_place(json, &caller);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_sites(struct json *json, const struct contents *contents, bool of_estimates)
{
    const struct account peak = account_at(contents->base, AT_PEAK);
    json_open(json, of_estimates ? "sampled_sites" : "sites", '[');
    for (uint32_t i = 0; i < contents->site_count; i++) {
        const struct stored_site *site = &contents->base->sites[contents->sites_by_peak[i]];
        if (site->peak_bytes > 0 && site_is_estimated(site) == of_estimates)
            put_site(json, contents, &peak, contents->sites_by_peak[i]);
    }
    json_close(json, ']');
}

/* Opens the object with its place, or writes null and returns false. */
static bool open_event(struct json *json, const char *key, bool has_happened,
                       const struct contents *contents, uint32_t site)
{
    if (!has_happened) {
        json_put_null(json, key);
        return false;
    }
    const struct place place = contents_place(contents, site, 0);
    json_open(json, key, '{');
    put_place(json, &place);
    return true;
}

static void put_events(struct json *json, const struct contents *contents)
{
    const struct record_base *base = contents->base;
    const struct stored_refusal *refusal = &base->refusal;
    if (open_event(json, "refusal", refusal->count > 0, contents, refusal->site)) {
        json_put_count(json, "count", refusal->count);
        json_put_seconds(json, "seconds", refusal->time_ns);
        json_put_count(json, "bytes", refusal->bytes);
        json_put_text(json, "refused_by", refuser_name(refusal->refuser));
        json_put_count(json, "limit_bytes", refusal->limit_bytes);
        json_close(json, '}');
    }
    const struct stored_thrashing *thrashing = &base->thrashing;
    if (open_event(json, "thrashing", thrashing->end_ns > 0, contents, thrashing->site)) {
        json_put_text(
            json, "routine",
            thrashing->routine ? base->routines[(thrashing->routine - 1) % RECORD_ROUTINES] : "");
        json_put_seconds(json, "start_seconds", thrashing->start_ns);
        json_put_seconds(json, "end_seconds", thrashing->end_ns);
        json_put_count(json, "read_bytes", thrashing->read_bytes);
        json_put_text(json, "access",
                      thrashing->access == ACCESS_RANDOM  ? "random"
                      : thrashing->access == ACCESS_SWEEP ? "sweep"
                                                          : NULL);
        json_close(json, '}');
    }
}

void contents_json_members(struct json *json, const struct contents *contents)
{
    const struct record_base *base = contents->base;
    put_process(json, base);
    put_memory(json, contents);
    put_libraries(json, base);
    put_texts(json, "spill_folders", base->folders, base->folder_count);
    put_texts(json, "profile_notes", base->profile_notes, base->profile_note_count);
    json_open(json, "routines", '{');
    for (uint32_t routine = 0; routine < contents->routine_count; routine++)
        put_routine(json, contents, routine);
    json_close(json, '}');
    json_put_count(json, "retired_threads", contents_retired_threads(contents));
    json_open(json, "threads", '[');
    for (uint32_t i = 0; i < contents->ring_count; i++)
        put_thread(json, contents, contents->rings[i]);
    json_close(json, ']');
    put_sites(json, contents, false);
    put_sites(json, contents, true);
    put_events(json, contents);
}
