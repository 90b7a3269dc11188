/* The record's bookkeeping, against simple models. */
#include "shim/record/internal.h"
#include "shim/record/summary/summary.h"
#include "tests/unit/seeded.h"

#include <errno.h>
#include <jansson.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, CALLS_EACH = 20000, SITES = 6 };

static struct contents *fresh_contents(void)
{
    static struct contents contents;
    contents =
        (struct contents){.base = store.base, .rings = store.rings, .ring_count = store.ring_count};
    contents_add_up(&contents);
    return &contents;
}

static void make_call(const struct call_shape *shape)
{
    struct call_mark mark;
    record_call_begin(&mark, shape, true);
    record_call_end(&mark, OUTCOME_SMALL, NULL);
}

struct caller {
    pthread_t thread;
    uint64_t seed, flops;
};

static void *call_many_shapes(void *argument)
{
    struct caller *caller = argument;
    const uint16_t routine = record_routine("many");
    for (int i = 0; i < CALLS_EACH; i++) {
        const uint64_t m = seeded_size(&caller->seed, 10);
        const uint64_t n = i == CALLS_EACH - 1 ? 1 << 30 : seeded_size(&caller->seed, 10);
        make_call(&(struct call_shape){routine, n == 1 << 30 ? 1 : m, n, 0, n, 8});
        caller->flops += n;
    }
    return NULL;
}

static void totals_stay_exact_and_keep_the_heaviest_shape(void **state)
{
    (void)state;
    struct caller callers[THREADS];
    uint64_t flops = 0;
    for (size_t i = 0; i < THREADS; i++) {
        callers[i] = (struct caller){.seed = i};
        pthread_create(&callers[i].thread, NULL, call_many_shapes, &callers[i]);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(callers[i].thread, NULL);
        flops += callers[i].flops;
    }
    struct contents *contents = fresh_contents();
    const uint16_t routine = record_routine("many");
    assert_int_equal(contents_routine(contents, routine).calls, THREADS * CALLS_EACH);
    assert_int_equal(contents_routine(contents, routine).flops, flops);
    const struct call_shape heaviest = {routine, 1, 1 << 30, 0, 0, 0};
    assert_int_equal(tally_for(&contents->totals, &heaviest)->calls, THREADS);
}

static void a_call_that_never_ends_is_counted_and_harms_no_later_one(void **state)
{
    (void)state;
    const struct call_shape shape = {record_routine("lost"), 1, 1, 1, 2, 8};
    struct call_mark abandoned;
    errno = EDOM;
    record_call_begin(&abandoned, &shape, true);
    for (int i = 0; i < RECORD_ENTRIES; i++)
        make_call(&shape);
    record_call_end(&abandoned, OUTCOME_NO_WORKSPACE, NULL);
    assert_int_equal(errno, EDOM);
    assert_int_equal(contents_routine(fresh_contents(), shape.routine).calls, RECORD_ENTRIES + 1);
    assert_int_equal(((struct stored_entry *)abandoned.entry)->outcome, OUTCOME_SMALL);
}

/* This fills the table of names, so it runs last. */
static void routines_beyond_the_last_name_are_counted_together(void **state)
{
    (void)state;
    const uint32_t named_count = RECORD_ROUTINES - 1 - fresh_contents()->routine_count;
    for (uint32_t i = 0; i < named_count + 40; i++) {
        char name[16];
        snprintf(name, sizeof name, "r%u", i);
        make_call(&(struct call_shape){record_routine(name), 1, 1, 1, 2, 8});
    }
    const struct contents *contents = fresh_contents();
    assert_string_equal(contents->base->routines[RECORD_ROUTINES - 1], "others");
    assert_int_equal(contents_routine(contents, RECORD_ROUTINES - 1).calls, 40);
    assert_int_equal(contents_routine(contents, RECORD_ROUTINES - 2).calls, 1);
    assert_string_equal(contents->base->routines[record_routine("r0")], "r0");
}

static void slow_first_calls_do_not_stand_for_the_rest(void **state)
{
    (void)state;
    const struct stored_tally row = {.calls = 1004,
                                     .settled_calls = 4,
                                     .settled_ns = 900000,
                                     .sampled_calls = 16,
                                     .sampled_ns = 800};
    assert_int_equal(tally_ns(&row), 900000 + 1000 * 50);
}

static __attribute__((noinline)) uint32_t site_at_depth(int depth)
{
    const volatile uint32_t site = depth > 0 ? site_at_depth(depth - 1) : record_site_here();
    return site;
}

static void sites_know_what_they_held_at_the_peak(void **state)
{
    (void)state;
    uint32_t sites[SITES];
    uint64_t live[SITES] = {0};
    uint64_t at_peak[SITES] = {0};
    uint64_t seed = 3;
    uint64_t total = 0;
    uint64_t peak = 0;
    for (int step = 0; step < 5000; step++) {
        const int i = step < SITES ? step : (int)seeded_below(&seed, SITES);
        sites[i] = site_at_depth(i);
        const enum residence residence = i % 2 ? RESIDENCE_HEAP : RESIDENCE_SPILL;
        const bool frees = live[i] > 0 && seeded_below(&seed, 2);
        const uint64_t bytes = frees ? live[i] : 1 + seeded_below(&seed, 1000);
        (frees ? record_released : record_allocated)(sites[i], bytes, residence);
        live[i] += frees ? -bytes : bytes;
        total += frees ? -bytes : bytes;
        if (total > peak)
            memcpy(at_peak, live, sizeof live);
        peak = max_u64(peak, total);
        for (int j = 0; step >= SITES && j < SITES; j++) {
            const struct holding held = site_at_peak(store.base, &store.base->sites[sites[j]]);
            assert_int_equal(held.heap_bytes + held.spilled_bytes, at_peak[j]);
        }
    }
    assert_int_equal(store.base->peak_tracked_bytes, peak);
    assert_int_equal(store.base->site_count, 1 + SITES);
}

static void a_timeline_covers_any_run_and_keeps_its_spike(void **state)
{
    (void)state;
    struct record_base *base = store_map_base(-1);
    struct timeline timeline = {0};
    const uint64_t steps = 2000000;
    for (uint64_t i = 1; i <= steps; i++)
        timeline_add(&timeline, base,
                     &(struct stored_sample){.time_ns = i * 40 * MILLISECOND_NS,
                                             .rss_bytes = i == 77777 ? GIB : i % 1000});
    assert_in_range(base->sample_count, RECORD_SAMPLES / 2, RECORD_SAMPLES);
    uint64_t most_bytes = 0;
    uint64_t time_ns = 0;
    for (uint32_t i = 1; i < base->sample_count; i++) {
        assert_in_range(base->samples[i].time_ns - time_ns, 1, steps * 40 * MILLISECOND_NS / 100);
        time_ns = base->samples[i].time_ns;
        most_bytes = max_u64(most_bytes, base->samples[i].rss_bytes);
    }
    assert_true(time_ns > steps * 39 * MILLISECOND_NS);
    assert_int_equal(most_bytes, GIB);
    store_unmap_base(base);
}

/* `reason` is NULL for a JSON null. */
static void expect_last_miss(const char *reason)
{
    FILE *file = tmpfile();
    struct output out = {.fd = fileno(file)};
    struct json json = {.out = &out};
    json_open(&json, NULL, '{');
    contents_json_members(&json, fresh_contents());
    json_close(&json, '}');
    assert_true(output_flush(&out));
    rewind(file);
    json_t *process = json_loadf(file, 0, NULL);
    const json_t *shown = json_object_get(process, "last_cache_miss");
    if (reason)
        assert_string_equal(json_string_value(shown), reason);
    else
        assert_true(json_is_null(shown));
    json_decref(process);
    fclose(file);
}

static void the_last_miss_is_named_only_if_it_is_known(void **state)
{
    (void)state;
    record_count(COUNTER_CACHE_MISSES, 1);
    expect_last_miss(NULL);
    record_miss_reason(MISS_NEVER_LOADED);
    expect_last_miss("never_loaded");
    record_miss_reason(MISS_EVICTED);
    expect_last_miss("evicted");
    record_miss_reason(MISS_FREED);
    expect_last_miss("freed");
    record_miss_reason(MISS_PARTLY_RESIDENT);
    expect_last_miss("partly_resident");

    store.base->clear.counters[COUNTER_CACHE_MISSES] = 1;
    expect_last_miss(NULL);
    record_count(COUNTER_CACHE_MISSES, 1);
    store.base->gauges[GAUGE_LAST_MISS]++; /* damage, or a reason from a later release */
    expect_last_miss(NULL);
}

static void expect_every_byte_in_a_section(enum section_home home, size_t start, size_t end)
{
    struct stored_layout layout = {0};
    layout_describe(&layout);
    for (size_t offset = start; offset < end;) {
        const struct stored_range range = layout_find(&layout, home, offset);
        if (range.offset != offset || range.bytes == 0)
            fail_msg("byte %zu is in no section. Fix: add a row to sections.c.", offset);
        offset += range.bytes;
    }
}

static void every_field_is_in_a_section(void **state)
{
    (void)state;
    expect_every_byte_in_a_section(IN_BASE, offsetof(struct record_base, exit_status),
                                   offsetof(struct record_base, script_frames) +
                                       sizeof store.base->script_frames);
    expect_every_byte_in_a_section(
        IN_RING, 0, offsetof(struct stored_ring, details) + sizeof store.rings[0]->details);
}

static void outside_text_cannot_steer_a_terminal(void **state)
{
    (void)state;
    struct output out = {.fd = -1};
    output_shown(&out, "a\033[2J\n\xc2\x9b \xc3\xa9\xf0\x9f\x98\x80 \xc0\xaf\xed\xa0\x80\xe2\x82");
    assert_string_equal(out.bytes, "a?[2J?? \xc3\xa9\xf0\x9f\x98\x80 ???????");
}

static void times_are_short_words(void **state)
{
    (void)state;
    assert_string_equal(DURATION(35), "35 ns");
    assert_string_equal(DURATION(1234567), "1.23 ms");
    assert_string_equal(DURATION(119 * SECOND_NS), "119 s");
    assert_string_equal(DURATION(125 * SECOND_NS), "2 min 5 s");
    assert_string_equal(DURATION(90000 * SECOND_NS), "25 h 0 min");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_stay_exact_and_keep_the_heaviest_shape),
        cmocka_unit_test(a_call_that_never_ends_is_counted_and_harms_no_later_one),
        cmocka_unit_test(slow_first_calls_do_not_stand_for_the_rest),
        cmocka_unit_test(sites_know_what_they_held_at_the_peak),
        cmocka_unit_test(a_timeline_covers_any_run_and_keeps_its_spike),
        cmocka_unit_test(the_last_miss_is_named_only_if_it_is_known),
        cmocka_unit_test(every_field_is_in_a_section),
        cmocka_unit_test(outside_text_cannot_steer_a_terminal),
        cmocka_unit_test(times_are_short_words),
        cmocka_unit_test(routines_beyond_the_last_name_are_counted_together),
    };
    record_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
