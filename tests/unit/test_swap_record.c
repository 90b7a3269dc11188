/* What the record and its reports say about a process that was paused and swapped. */
#include "shim/record/internal.h"
#include "tests/unit/seeded.h"
#include "tools/report/internal.h"

#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct swap_totals much_swapped = {.swapped_bytes = 300 * MIB,
                                                .written_bytes = 500 * MIB,
                                                .evicted_bytes = 700 * MIB,
                                                .pauses = 12,
                                                .paused_ns = 1500 * MILLISECOND_NS,
                                                .braked_ns = 250 * MILLISECOND_NS};

/* The record of a child that does `act` and is then killed, unless it has left by itself. */
static struct record *record_of(void (*act)(void))
{
    char path[] = "/tmp/spillway-record-XXXXXX";
    close(mkstemp(path));
    if (fork() == 0) {
        setenv("SPILLWAY_RECORD", path, 1);
        setenv("SPILLWAY_LIMIT", "64M", 1);
        setenv("SPILLWAY_STATS", "off", 1);
        settings_load();
        record_start();
        act();
        raise(SIGKILL);
    }
    wait(NULL);
    FILE *file = fopen(path, "r");
    struct record *record = record_read_from(fileno(file), path, &(struct complaint){""});
    fclose(file);
    unlink(path);
    assert_null(record->damage);
    names_find(record, NAMING_FULL);
    return record;
}

static json_t *json_of(struct record *record)
{
    FILE *file = tmpfile();
    struct output out = {.fd = fileno(file)};
    report_write_json(&out, &(struct run){.records = &record, .count = 1}, AS_IT_RAN);
    assert_true(output_flush(&out));
    rewind(file);
    json_t *report = json_loadf(file, 0, NULL);
    json_t *process = json_incref(json_array_get(json_object_get(report, "processes"), 0));
    json_decref(report);
    fclose(file);
    return process;
}

static uint64_t count_in(const json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void expect_words(const struct output *out, const char *words)
{
    if (!strstr(out->bytes, words))
        fail_msg("no \"%s\" in:\n%s", words, out->bytes);
}

/* Until a whole sample has been taken since the call. */
static void await_sample(void)
{
    for (int changes = 0; changes < 2; changes++) {
        store_lock();
        for (const uint64_t time_ns = store.base->latest.time_ns;
             store.base->latest.time_ns == time_ns; store_lock()) {
            store_unlock();
            clock_sleep_ns(MILLISECOND_NS);
        }
        store_unlock();
    }
}

static void swap_beside_a_pool(void)
{
    record_allocated(record_site_here(), 90 * MIB, RESIDENCE_SPILL);
    record_swap(&much_swapped);
    await_sample();
    struct swap_totals later = much_swapped;
    later.swapped_bytes = 100 * MIB;
    record_swap(&later);
    await_sample();
    record_allocated(record_site_here(), 10 * MIB, RESIDENCE_SPILL);
    await_sample();
}

static void a_killed_job_shows_its_swap_in_json(void **state)
{
    (void)state;
    struct record *record = record_of(swap_beside_a_pool);
    json_t *process = json_of(record);
    const json_t *swap = json_object_get(process, "swap");
    assert_int_equal(count_in(swap, "peak_swapped_bytes"), 300 * MIB);
    assert_int_equal(count_in(swap, "written_bytes"), 500 * MIB);
    assert_int_equal(count_in(swap, "evicted_bytes"), 700 * MIB);
    assert_int_equal(count_in(swap, "pauses"), 12);
    assert_true(json_number_value(json_object_get(swap, "paused_seconds")) == 1.5);
    assert_true(json_number_value(json_object_get(swap, "braked_seconds")) == 0.25);
    assert_true(json_is_null(json_object_get(swap, "obstacle")));
    assert_int_equal(count_in(process, "peak_spilled_bytes"), 390 * MIB);
    assert_in_range(count_in(process, "disk_written_bytes"), 500 * MIB, 510 * MIB);
    assert_int_equal(count_in(json_object_get(process, "at_peak"), "spilled_bytes"), 390 * MIB);
    assert_in_range(count_in(json_object_get(process, "advice"), "need_bytes"), 390 * MIB,
                    450 * MIB);
    const json_t *timeline = json_object_get(process, "timeline");
    uint64_t most_bytes = 0;
    uint64_t last_bytes = 0;
    for (size_t i = 0; i < json_array_size(timeline); i++) {
        last_bytes = count_in(json_array_get(timeline, i), "spilled_bytes");
        most_bytes = max_u64(most_bytes, last_bytes);
    }
    assert_int_equal(most_bytes, 390 * MIB);
    assert_int_equal(last_bytes, 200 * MIB);
    json_decref(process);
    record_free(record);
}

static void do_nothing(void)
{
}

static void the_report_and_the_diff_show_the_swap(void **state)
{
    (void)state;
    struct record *swapped = record_of(swap_beside_a_pool);
    struct record *idle = record_of(do_nothing);
    struct output out = {.fd = -1};
    report_write_text(&out, &(struct run){.records = &swapped, .count = 1}, AS_IT_RAN);
    expect_words(&out, "swapped   300.0 MiB at most; 500.0 MiB written and 700.0 MiB evicted\n");
    expect_words(&out, "paused    12 times, for 1.50 s in all, of which 250 ms waiting");
    expect_words(&out, "spilled or swapped, and not in memory");
    expect_words(&out, "that takes 390.0 MiB of local disk");
    out = (struct output){.fd = -1};
    diff_write_json(
        &out, (struct run[]){{.records = &idle, .count = 1}, {.records = &swapped, .count = 1}});
    json_t *diff = json_loads(out.bytes, 0, NULL);
    assert_int_equal(count_in(json_object_get(diff, "a"), "pauses"), 0);
    assert_int_equal(count_in(json_object_get(diff, "b"), "pauses"), 12);
    assert_int_equal(count_in(json_object_get(diff, "b"), "peak_swapped_bytes"), 300 * MIB);
    assert_true(base_is_notable(swapped->base));
    out = (struct output){.fd = -1};
    summary_write(&out, &idle->contents);
    assert_null(strstr(out.bytes, "pause"));
    json_decref(diff);
    record_free(swapped);
    record_free(idle);
}

/* No helper wrote anything here, so the kernel's count is all that there should be. */
static void swap_and_finish(void)
{
    record_swap(&much_swapped);
    await_sample();
    record_finish(0);
    _exit(0);
}

static void at_exit_the_kernel_alone_counts_the_writes(void **state)
{
    (void)state;
    struct record *record = record_of(swap_and_finish);
    assert_in_range(contents_written_bytes(&record->contents), 0, 10 * MIB);
    for (uint32_t i = 0; i < record->base->sample_count; i++)
        assert_in_range(record->base->samples[i].written_bytes, 0, 10 * MIB);
    record_free(record);
}

static void meet_an_obstacle(void)
{
    record_pause_obstacle(OBSTACLE_DISK);
    record_pause_obstacle(OBSTACLE_MPI);
    store_lock();
    usage_update(&(struct kernel_figures){.rss_bytes = 200 * MIB, .anonymous_bytes = 195 * MIB});
}

static void a_refused_pause_is_explained(void **state)
{
    (void)state;
    struct record *record = record_of(meet_an_obstacle);
    struct output out = {.fd = -1};
    summary_write(&out, &record->contents);
    expect_words(&out, "  no pause  An MPI rank");
    out = (struct output){.fd = -1};
    verdict_write(&out, record, AS_IT_RAN);
    expect_words(&out, "SPILLWAY_PAUSE=on");
    expect_words(&out, "Spilling can't bring it under 64.0 MiB");
    json_t *process = json_of(record);
    assert_string_equal(
        json_string_value(json_object_get(json_object_get(process, "swap"), "obstacle")), "mpi");

    record->base->gauges[GAUGE_PAUSE_OBSTACLE] = UINT32_MAX;
    out = (struct output){.fd = -1};
    verdict_write(&out, record, AS_IT_RAN);
    assert_null(strstr(out.bytes, "no pause"));
    expect_words(&out, "that takes up to 195.0 MiB of local disk");
    json_decref(process);
    record_free(record);
}

static void only_three_obstacles_yield_to_the_option(void **state)
{
    (void)state;
    for (enum pause_obstacle obstacle = OBSTACLE_OPTION; obstacle <= OBSTACLE_MPI_INIT;
         obstacle++) {
        assert_non_null(pause_obstacle_name(obstacle));
        assert_non_null(strstr(pause_obstacle_text(obstacle), ". Fix: "));
        assert_int_equal(strstr(pause_obstacle_text(obstacle), "PAUSE=on") != NULL,
                         obstacle == OBSTACLE_MPI || obstacle == OBSTACLE_MPI_INIT ||
                             obstacle == OBSTACLE_DEVICE);
    }
}

/* 400 MiB are filled. Then 350 are swapped, of which 20 are read back. */
static void swap_a_large_allocation(void)
{
    record_allocated(record_site_here(), 400 * MIB, RESIDENCE_HEAP);
    store_lock();
    usage_update(&(struct kernel_figures){.rss_bytes = 55 * MIB, .anonymous_bytes = 50 * MIB});
    record_swap(&(struct swap_totals){.swapped_bytes = 350 * MIB});
    usage_update(&(struct kernel_figures){.rss_bytes = 85 * MIB, .anonymous_bytes = 60 * MIB});
}

static void a_swapped_allocation_is_needed_once(void **state)
{
    (void)state;
    struct record *record = record_of(swap_a_large_allocation);
    const struct stored_sample peak = sample_at_peak(record->base);
    assert_int_equal(record->base->peak_demand_bytes, 410 * MIB);
    assert_int_equal(sample_demand_bytes(&peak), 410 * MIB);
    assert_int_equal(sample_parts(&peak).spill_bytes, 20 * MIB);
    assert_int_equal(sample_parts(&peak).mapped_bytes, 5 * MIB);
    record_free(record);
}

/* The last sample sees 300 of 360 MiB in use. RSS then peaks 50 MiB higher, and the job ends. */
static void fill_after_the_last_sample(void)
{
    const uint32_t site = record_site_here();
    store_lock();
    record_untouched(site, 60 * MIB, RESIDENCE_HEAP);
    record_allocated(site, 360 * MIB, RESIDENCE_HEAP);
    store.base->sites[site].allocations = 0; /* as if that was long ago */
    record_swap(&(struct swap_totals){.swapped_bytes = 40 * MIB});
    usage_update(&(struct kernel_figures){.rss_bytes = 260 * MIB, .anonymous_bytes = 260 * MIB});
    store.base->peak_rss_bytes = 310 * MIB;
}

static uint64_t need_of(struct record *record)
{
    json_t *process = json_of(record);
    const uint64_t bytes = count_in(json_object_get(process, "advice"), "need_bytes");
    json_decref(process);
    return bytes;
}

static void a_swapped_job_needs_what_it_filled_between_two_samples(void **state)
{
    (void)state;
    struct record *record = record_of(fill_after_the_last_sample);
    assert_int_equal(account_at(record->base, AT_PEAK).untouched_bytes, 60 * MIB);
    assert_int_equal(need_of(record), 350 * MIB);
    record->base->peak_rss_bytes = 340 * MIB;
    assert_int_equal(need_of(record), 360 * MIB);
    record_free(record);
}

/* The next sample comes when the rest has been filled, and an array of 70 MiB has been freed. */
static void fill_and_free_between_samples(void)
{
    fill_after_the_last_sample();
    const uint32_t site = store.base->site_count - 1;
    record_untouched(site, -60 * (int64_t)MIB, RESIDENCE_HEAP);
    record_released(site, 70 * MIB, RESIDENCE_HEAP);
    usage_update(&(struct kernel_figures){.rss_bytes = 270 * MIB, .anonymous_bytes = 270 * MIB});
}

static void a_sample_after_a_free_is_not_the_peak(void **state)
{
    (void)state;
    struct record *record = record_of(fill_and_free_between_samples);
    assert_int_equal(record->base->at_peak.heap_bytes, 360 * MIB);
    record_free(record);
}

static void what_was_filled_between_two_samples_is_not_called_untouched(void **state)
{
    (void)state;
    static struct output out;
    struct record *record = record_of(fill_after_the_last_sample);
    summary_untouched(&out, record->base);
    assert_string_equal(out.bytes, "");
    record->base->peak_rss_bytes = 280 * MIB;
    summary_untouched(&out, record->base);
    expect_words(&out, "untouched 40.0 MiB");
    record_free(record);
}

static void read_late(uint64_t read_bytes, uint64_t estimated_bytes)
{
    usage_update(&(struct kernel_figures){.rss_bytes = read_bytes,
                                          .anonymous_bytes = read_bytes,
                                          .estimated_bytes = estimated_bytes});
}

/* Small blocks grow to 300 MiB while a sample is held up, and are then freed between two more. */
static void free_small_blocks(void)
{
    const uint32_t site = record_site_here();
    store_lock();
    usage_estimate(site, 280 * MIB);
    read_late(250 * MIB, 250 * MIB);
    usage_estimate(site, 20 * MIB);
    usage_estimate(site, -4 * (int64_t)MIB);
    read_late(302 * MIB, 296 * MIB);
    usage_estimate(site, -50 * (int64_t)MIB);
    read_late(303 * MIB, 246 * MIB);
}

static void samples_that_come_late_leave_the_blame_alone(void **state)
{
    (void)state;
    struct record *record = record_of(free_small_blocks);
    const struct record_base *base = record->base;
    assert_int_equal(site_at_peak(base, &base->sites[base->site_count - 1]).heap_bytes, 300 * MIB);
    assert_int_equal(base->at_peak.rss_bytes, 302 * MIB);
    record_free(record);
}

static void a_forked_child_inherits_only_what_is_mapped(void **state)
{
    (void)state;
    static struct record_base parent = {.counters[COUNTER_PAUSES] = 3,
                                        .gauges = {[GAUGE_SWAPPED_BYTES] = MIB,
                                                   [GAUGE_PEAK_SWAPPED_BYTES] = 9 * MIB,
                                                   [GAUGE_PAUSE_OBSTACLE] = OBSTACLE_DISK}};
    static struct record_base child;
    store_inherit(&child, &parent);
    assert_int_equal(child.gauges[GAUGE_PEAK_SWAPPED_BYTES], MIB);
    assert_int_equal(child.peak_spilled_bytes, MIB);
    assert_int_equal(child.counters[COUNTER_PAUSES], 0);
    assert_int_equal(base_pause_obstacle(&child), OBSTACLE_NONE);
}

/* The second sample comes before a block of 10 MiB is filled. A third block then ends the job. */
static void sample_before_a_fill(void)
{
    const uint32_t site = record_site_here();
    const struct kernel_figures figures = {.rss_bytes = 120 * MIB, .anonymous_bytes = 120 * MIB};
    store_lock();
    record_allocated(site, 30 * MIB, RESIDENCE_HEAP);
    usage_update(&figures);
    record_allocated(site, 10 * MIB, RESIDENCE_HEAP);
    store.base->latest.promised_bytes = 0;
    usage_update(&figures);
    record_allocated(site, 8 * MIB, RESIDENCE_HEAP);
}

static void a_last_block_is_in_the_peak_though_no_sample_saw_it(void **state)
{
    (void)state;
    struct record *record = record_of(sample_before_a_fill);
    assert_int_equal(record->base->at_peak.heap_bytes, 48 * MIB);
    record_free(record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_job_shows_its_swap_in_json),
        cmocka_unit_test(the_report_and_the_diff_show_the_swap),
        cmocka_unit_test(at_exit_the_kernel_alone_counts_the_writes),
        cmocka_unit_test(a_refused_pause_is_explained),
        cmocka_unit_test(only_three_obstacles_yield_to_the_option),
        cmocka_unit_test(a_swapped_allocation_is_needed_once),
        cmocka_unit_test(a_swapped_job_needs_what_it_filled_between_two_samples),
        cmocka_unit_test(a_sample_after_a_free_is_not_the_peak),
        cmocka_unit_test(what_was_filled_between_two_samples_is_not_called_untouched),
        cmocka_unit_test(samples_that_come_late_leave_the_blame_alone),
        cmocka_unit_test(a_last_block_is_in_the_peak_though_no_sample_saw_it),
        cmocka_unit_test(a_forked_child_inherits_only_what_is_mapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
