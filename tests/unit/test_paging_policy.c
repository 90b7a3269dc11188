/* The paging policy, judged by what it makes access traces cost. */
#include "tests/unit/seeded.h"
#include "tests/unit/trace_replay.h"

#include <string.h>

#define WINDOW_BYTES (64 * MIB)
#define REGION_BYTES (512 * MIB)
#define PAGES_IN(bytes) ((bytes) / REPLAY_PAGE_BYTES)

static void sweep(struct replay *replay, uint64_t offset, uint64_t bytes)
{
    for (uint64_t page = PAGES_IN(offset); page < PAGES_IN(offset + bytes); page++)
        replay_touch(replay, page);
}

/* Takes the first page of every column, then the second of every column, and so on. */
static void walk_rows(struct replay *replay, uint64_t column_pages)
{
    for (uint64_t row = 0; row < column_pages; row++)
        for (uint64_t page = row; page < PAGES_IN(REGION_BYTES); page += column_pages)
            replay_touch(replay, page);
}

static void end_within_the_limit(struct replay *replay)
{
    assert_in_range(replay->peak_bytes, 1, WINDOW_BYTES + replay->window.margin_bytes);
    replay_end(replay);
}

static void test_sweeps_load_each_page_once_and_mostly_by_chunks(void **state)
{
    (void)state;
    enum { PASSES = 12 };
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    for (int pass = 0; pass < PASSES; pass++)
        sweep(&replay, 0, REGION_BYTES);
    assert_in_range(replay.loaded_bytes, PASSES * REGION_BYTES, PASSES * REGION_BYTES / 20 * 21);
    assert_in_range(replay.faults, 1, PASSES * PAGES_IN(REGION_BYTES) / 50);
    /* Probes that find nothing come further and further apart. */
    assert_in_range(replay.probes, 1, PASSES / 3);
    end_within_the_limit(&replay);
}

static void test_a_single_pass_leaves_most_of_the_window_free(void **state)
{
    (void)state;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    sweep(&replay, 0, REGION_BYTES);
    assert_in_range(replay.peak_bytes, 1, WINDOW_BYTES / 2);
    replay_end(&replay);
}

static void test_a_region_that_fits_is_never_evicted(void **state)
{
    (void)state;
    struct replay replay = replay_begin(WINDOW_BYTES, WINDOW_BYTES, true);
    for (int pass = 0; pass < 10; pass++)
        sweep(&replay, 0, WINDOW_BYTES);
    assert_int_equal(replay.loaded_bytes, WINDOW_BYTES);
    end_within_the_limit(&replay);
}

static void test_strides_load_only_their_pages(void **state)
{
    (void)state;
    for (uint64_t column_pages = 16; column_pages <= 1024; column_pages *= 4) {
        struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
        walk_rows(&replay, column_pages);
        assert_in_range(replay.loaded_bytes, REGION_BYTES, REGION_BYTES / 4 * 5);
        end_within_the_limit(&replay);
    }
}

/* With read-around left on, each of the 64 rows would load the whole region. */
static void test_strides_after_a_sweep_lose_read_around(void **state)
{
    (void)state;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    sweep(&replay, 0, REGION_BYTES);
    assert_true(replay.read_around.is_on);
    replay.loaded_bytes = 0;
    walk_rows(&replay, 64);
    assert_false(replay.read_around.is_on);
    assert_in_range(replay.loaded_bytes, REGION_BYTES, 2 * REGION_BYTES);
    end_within_the_limit(&replay);
}

static void test_hot_data_that_fits_comes_to_stay_beside_cold_data(void **state)
{
    (void)state;
    const uint64_t hot_bytes = WINDOW_BYTES / 4 * 3;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    sweep(&replay, 0, REGION_BYTES);
    for (int pass = 0; pass < 10; pass++)
        sweep(&replay, 0, hot_bytes);
    const uint64_t settled_bytes = replay.loaded_bytes;
    for (int pass = 0; pass < 10; pass++)
        sweep(&replay, 0, hot_bytes);
    assert_int_equal(replay.loaded_bytes, settled_bytes);
    end_within_the_limit(&replay);
}

/* The policy can't see hits, so the hot data is evicted in its turn, but not at every step. */
static void test_hot_data_is_seldom_reloaded_while_cold_data_streams_past(void **state)
{
    (void)state;
    const uint64_t hot_bytes = WINDOW_BYTES / 2;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    uint64_t steps = 0;
    for (uint64_t offset = hot_bytes; offset < REGION_BYTES; offset += CHUNK_BYTES, steps++) {
        sweep(&replay, 0, hot_bytes);
        sweep(&replay, offset, CHUNK_BYTES);
    }
    assert_in_range(replay.loaded_bytes - REGION_BYTES, 0, steps * hot_bytes / 8);
    end_within_the_limit(&replay);
}

static void test_random_access_loads_single_pages(void **state)
{
    (void)state;
    enum { TOUCHES = 200000 };
    for (uint64_t seed = 1; seed <= 3; seed++) {
        uint64_t random = seed;
        struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
        for (int touch = 0; touch < TOUCHES; touch++)
            replay_touch(&replay, seeded_below(&random, PAGES_IN(REGION_BYTES)));
        assert_int_equal(replay.loaded_bytes, replay.faults * REPLAY_PAGE_BYTES);
        end_within_the_limit(&replay);
    }
}

static void test_a_writer_that_outruns_the_disk_loses_read_around(void **state)
{
    (void)state;
    struct read_around region = {.chunks = 256, .is_on = true};
    struct chunk_growth chunk = {0};
    struct arrival arrival = {.grown_bytes = CHUNK_BYTES,
                              .resident_bytes = CHUNK_BYTES,
                              .runs = 1,
                              .now_ns = SECOND_NS,
                              .spilled_bytes = REGION_BYTES,
                              .backlog_bytes = WINDOW_BYTES / 4,
                              .window = {.spill_bytes = WINDOW_BYTES}};
    assert_int_equal(read_around_judge(&region, &chunk, &arrival), READ_AROUND_STAYS_ON);
    arrival.backlog_bytes = WINDOW_BYTES;
    assert_int_equal(read_around_judge(&region, &chunk, &arrival), READ_AROUND_BRAKES);
}

static void test_polling_slows_in_a_long_call_until_pages_arrive(void **state)
{
    (void)state;
    struct eviction_policy policy = {0};
    struct round_observation seen = {.rss = {.spill_bytes = WINDOW_BYTES},
                                     .window = {.workspace_bytes = MIB},
                                     .allowed_bytes = WINDOW_BYTES,
                                     .spilled_bytes = REGION_BYTES,
                                     .now_ns = SECOND_NS};
    const uint64_t busy_ns = eviction_pace(&policy, &seen).wait_ns;
    const uint64_t quiet_ns = eviction_pace(&policy, &seen).wait_ns;
    seen.now_ns += SECOND_NS;
    const struct round_pace late = eviction_pace(&policy, &seen);
    assert_true(busy_ns < quiet_ns && quiet_ns < late.wait_ns);
    assert_false(late.is_behind);

    seen.rss.spill_bytes += CHUNK_BYTES;
    const struct round_pace stirred = eviction_pace(&policy, &seen);
    assert_int_equal(stirred.wait_ns, busy_ns);
    assert_true(stirred.is_behind);
}

static struct column_walk follow(struct column_ends *ends, const unsigned char *present)
{
    const struct page_runs runs = page_runs_of(present, CHUNK_MOST_PAGES);
    return column_walk_follow(ends, &runs);
}

static void test_columns_are_followed_across_an_eviction(void **state)
{
    (void)state;
    enum { COLUMN_PAGES = 32, ROWS_DONE = 3 };
    unsigned char present[CHUNK_MOST_PAGES];
    for (int page = 0; page < CHUNK_MOST_PAGES; page++)
        present[page] = page % COLUMN_PAGES < ROWS_DONE;
    struct column_ends ends = {{0}};
    for (int evicted = 0; evicted <= 1; evicted++) {
        const struct column_walk walk = follow(&ends, present);
        assert_int_equal(walk.was_evicted, evicted);
        assert_int_equal(walk.columns.count, CHUNK_MOST_PAGES / COLUMN_PAGES);
        for (int column = 0; column < walk.columns.count; column++)
            assert_int_equal(walk.columns.ends[column], column * COLUMN_PAGES + ROWS_DONE);
        memset(present, 0, sizeof present);
    }
}

static void test_random_pages_are_not_taken_for_columns(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        unsigned char present[CHUNK_MOST_PAGES] = {0};
        for (int touch = 0; touch < 30; touch++)
            present[seeded_below(&seed, CHUNK_MOST_PAGES)] = 1;
        struct column_ends ends = {{0}};
        assert_int_equal(follow(&ends, present).columns.count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sweeps_load_each_page_once_and_mostly_by_chunks),
        cmocka_unit_test(test_a_single_pass_leaves_most_of_the_window_free),
        cmocka_unit_test(test_a_region_that_fits_is_never_evicted),
        cmocka_unit_test(test_strides_load_only_their_pages),
        cmocka_unit_test(test_strides_after_a_sweep_lose_read_around),
        cmocka_unit_test(test_hot_data_that_fits_comes_to_stay_beside_cold_data),
        cmocka_unit_test(test_hot_data_is_seldom_reloaded_while_cold_data_streams_past),
        cmocka_unit_test(test_random_access_loads_single_pages),
        cmocka_unit_test(test_a_writer_that_outruns_the_disk_loses_read_around),
        cmocka_unit_test(test_polling_slows_in_a_long_call_until_pages_arrive),
        cmocka_unit_test(test_columns_are_followed_across_an_eviction),
        cmocka_unit_test(test_random_pages_are_not_taken_for_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
