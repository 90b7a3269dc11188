/* The paging policy, judged by what it makes access traces cost. */
#include "planner/pools/pools.h"
#include "tests/unit/seeded.h"
#include "tests/unit/trace_replay.h"

#define WINDOW_BYTES (64 * MIB)
#define REGION_BYTES (512 * MIB)
#define PAGES_IN(bytes) ((bytes) / REPLAY_PAGE_BYTES)

static void sweep(struct replay *replay, uint64_t offset, uint64_t bytes)
{
    for (uint64_t page = PAGES_IN(offset); page < PAGES_IN(offset + bytes); page++)
        replay_touch(replay, page);
}

/* Takes one page of every column, a few times over, and then the next page of every column. */
static void walk_rows(struct replay *replay, uint64_t column_pages, bool backwards)
{
    enum { ROWS_IN_A_PAGE = 4 };
    for (uint64_t row = 0; row < ROWS_IN_A_PAGE * column_pages; row++) {
        const uint64_t top =
            backwards ? column_pages - 1 - row / ROWS_IN_A_PAGE : row / ROWS_IN_A_PAGE;
        for (uint64_t page = top; page < PAGES_IN(REGION_BYTES); page += column_pages)
            replay_touch(replay, page);
    }
}

static void end_within_the_limit(struct replay *replay)
{
    assert_in_range(replay->peak_bytes, 1, WINDOW_BYTES + replay->window.margin_bytes);
    replay_end(replay);
}

static void test_repeated_sweeps_load_only_what_does_not_fit_and_mostly_by_chunks(void **state)
{
    (void)state;
    enum { PASSES = 12 };
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    for (int pass = 0; pass < PASSES; pass++)
        sweep(&replay, 0, REGION_BYTES);
    /* The first pass brings the data, and the second shows that it is used again. */
    assert_in_range(replay.loaded_bytes - 2 * REGION_BYTES,
                    (PASSES - 2) * (REGION_BYTES - WINDOW_BYTES),
                    (PASSES - 2) * (REGION_BYTES - WINDOW_BYTES / 3 * 2));
    assert_in_range(replay.faults, 1, PASSES * PAGES_IN(REGION_BYTES) / 50);
    /* Probes that find nothing come further and further apart. */
    assert_in_range(replay.probes, 1, PASSES / 3);
    end_within_the_limit(&replay);
}

/* What a pass costs once `settling` of them are over. */
static uint64_t settled_pass_bytes(struct replay *replay, uint64_t offset, uint64_t bytes,
                                   int settling)
{
    for (int pass = 0; pass < settling; pass++)
        sweep(replay, offset, bytes);
    const uint64_t before_bytes = replay->loaded_bytes;
    sweep(replay, offset, bytes);
    return replay->loaded_bytes - before_bytes;
}

static void test_what_is_kept_follows_the_program_to_other_data(void **state)
{
    (void)state;
    const uint64_t loop_bytes = WINDOW_BYTES / 2 * 3;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    for (uint64_t offset = 0; offset < 3 * loop_bytes; offset += loop_bytes)
        assert_in_range(settled_pass_bytes(&replay, offset, loop_bytes, 6), 1,
                        loop_bytes - WINDOW_BYTES / 3 * 2);
    assert_int_equal(settled_pass_bytes(&replay, 3 * loop_bytes, WINDOW_BYTES / 2, 6), 0);
    end_within_the_limit(&replay);
}

static void test_many_streams_get_room_beside_what_is_kept(void **state)
{
    (void)state;
    enum { STREAMS = 8, PASSES = 3 };
    const uint64_t stream_pages = PAGES_IN(REGION_BYTES) / STREAMS;
    struct replay replay = replay_begin(REGION_BYTES, 2 * WINDOW_BYTES, false);
    settled_pass_bytes(&replay, 0, REGION_BYTES, 2);
    replay.loaded_bytes = 0;
    for (uint64_t step = 0; step < PASSES * stream_pages; step++)
        for (uint64_t stream = 0; stream < STREAMS; stream++)
            replay_touch(&replay, stream * stream_pages + step % stream_pages);
    assert_in_range(replay.loaded_bytes, 1, PASSES * REGION_BYTES);
    replay_end(&replay);
}

/* As dgemv does: a third of each column, eight columns side by side, and then the next third. */
static void test_wide_strips_are_read_by_chunks(void **state)
{
    (void)state;
    enum { COLUMN_PAGES = 12, PART_PAGES = 4, ABREAST = 8, STEP = ABREAST * COLUMN_PAGES };
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    for (uint64_t top = 0; top < COLUMN_PAGES; top += PART_PAGES)
        for (uint64_t first = top; first + STEP <= PAGES_IN(REGION_BYTES); first += STEP)
            for (uint64_t i = 0; i < (uint64_t)ABREAST * PART_PAGES; i++)
                replay_touch(&replay, first + i % ABREAST * COLUMN_PAGES + i / ABREAST);
    assert_in_range(replay.faults, 1, PAGES_IN(REGION_BYTES) / 20);
    end_within_the_limit(&replay);
}

static void test_narrow_strips_far_apart_come_to_stay(void **state)
{
    (void)state;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    sweep(&replay, 0, REGION_BYTES);
    replay.loaded_bytes = 0;
    for (int turn = 0; turn < 200; turn++)
        for (uint64_t offset = 0; offset < REGION_BYTES; offset += 4 * CHUNK_BYTES)
            sweep(&replay, offset, 32 * KIB);
    assert_false(replay.read_around.is_on);
    assert_false(read_around_is_harmless(&replay.read_around, replay.read_around.last_sparse_ns));
    assert_in_range(replay.loaded_bytes, 1, REGION_BYTES);
    end_within_the_limit(&replay);
}

static void test_a_new_region_starts_to_leave_long_before_the_window_is_full(void **state)
{
    (void)state;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    sweep(&replay, 0, WINDOW_BYTES);
    assert_in_range(replay.peak_bytes, 1, WINDOW_BYTES / 4 * 3);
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
        walk_rows(&replay, column_pages, false);
        assert_in_range(replay.loaded_bytes, REGION_BYTES, REGION_BYTES / 4 * 5);
        end_within_the_limit(&replay);
    }
}

static void test_strides_in_either_direction_are_read_ahead(void **state)
{
    (void)state;
    for (int backwards = 0; backwards <= 1; backwards++) {
        for (uint64_t column_pages = 32; column_pages <= 512; column_pages *= 4) {
            struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
            walk_rows(&replay, column_pages, backwards);
            assert_in_range(replay.faults, 1, PAGES_IN(REGION_BYTES) / 5);
            assert_in_range(replay.loaded_bytes, REGION_BYTES, REGION_BYTES / 8 * 9);
            end_within_the_limit(&replay);
        }
    }
}

/* A column that has one page in use, and the others behind it. */
static void add_column(struct replay *replay, int index, int pages)
{
    struct replayed_chunk *chunk = &replay->chunks[index];
    chunk->mapped = page_set_first(pages);
    chunk->walk = (struct column_walk){.mapped = chunk->mapped, .direction = WALK_FORWARD};
    residency_observe(&replay->cache, &chunk->range, (uint32_t)pages * REPLAY_PAGE_BYTES);
}

/* The first chunk is the victim, and has nothing to spare. */
static void test_finished_pages_leave_before_a_chunk_in_use_but_not_the_bands(void **state)
{
    (void)state;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    add_column(&replay, 0, 1);
    residency_mark_cold(&replay.cache, &replay.chunks[0].range, true);
    add_column(&replay, 1, 100);
    replay.chunks[1].is_in_band = true;
    add_column(&replay, 2, 100);
    replay_evict_down_to(&replay, 150 * REPLAY_PAGE_BYTES);
    assert_int_equal(page_set_count(&replay.chunks[0].mapped), 1);
    assert_int_equal(page_set_count(&replay.chunks[1].mapped), 100);
    assert_int_equal(page_set_count(&replay.chunks[2].mapped), 1);
    replay_end(&replay);
}

static uint64_t whole_chunk_bytes(const struct replay *replay)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < replay->read_around.chunks; i++)
        bytes += replay->chunks[i].range.bytes == CHUNK_BYTES ? CHUNK_BYTES : 0;
    return bytes;
}

static void test_strides_take_back_what_a_sweep_kept(void **state)
{
    (void)state;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    settled_pass_bytes(&replay, 0, REGION_BYTES, 1);
    assert_in_range(whole_chunk_bytes(&replay), WINDOW_BYTES / 2, WINDOW_BYTES);
    walk_rows(&replay, 32, false);
    assert_int_equal(whole_chunk_bytes(&replay), 0);
    end_within_the_limit(&replay);
}

/* With read-around left on, each of the 64 rows would load the whole region. */
static void test_strides_after_a_sweep_lose_read_around(void **state)
{
    (void)state;
    struct replay replay = replay_begin(REGION_BYTES, WINDOW_BYTES, false);
    sweep(&replay, 0, REGION_BYTES);
    assert_true(replay.read_around.is_on);
    replay.loaded_bytes = 0;
    walk_rows(&replay, 64, false);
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
        /* Now and then, a few random pages lie as a column's do. */
        assert_in_range(replay.loaded_bytes / REPLAY_PAGE_BYTES, replay.faults,
                        replay.faults + replay.faults / 100);
        assert_in_range(replay.resident_bytes, WINDOW_BYTES / 10 * 9, WINDOW_BYTES + MIB);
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

static enum read_around_verdict verdict_on_half_a_chunk(uint32_t runs, uint64_t window_bytes)
{
    const struct arrival arrival = {.grown_bytes = CHUNK_BYTES / 2,
                                    .faulted_bytes = CHUNK_BYTES / 2,
                                    .resident_bytes = CHUNK_BYTES / 2,
                                    .runs = runs,
                                    .now_ns = SECOND_NS,
                                    .window = {.spill_bytes = window_bytes}};
    return read_around_judge(&(struct read_around){.chunks = 100}, &(struct chunk_growth){0},
                             &arrival);
}

static void test_every_other_page_is_no_pass_if_those_pages_could_stay(void **state)
{
    (void)state;
    assert_int_equal(verdict_on_half_a_chunk(256, 120 * MIB), READ_AROUND_STAYS_OFF);
    assert_int_equal(verdict_on_half_a_chunk(256, 80 * MIB), READ_AROUND_SEES_PASS);
    assert_int_equal(verdict_on_half_a_chunk(1, 120 * MIB), READ_AROUND_SEES_PASS);
}

/* One touch of a chunk that read-around has cached in small pages. */
static enum read_around_verdict touch_cached(struct read_around *region, struct chunk_growth *chunk,
                                             uint32_t touches)
{
    const struct arrival arrival = {.grown_bytes = FAULT_AROUND_BYTES,
                                    .faulted_bytes = FAULT_AROUND_BYTES,
                                    .resident_bytes = touches * FAULT_AROUND_BYTES,
                                    .runs = touches,
                                    .now_ns = SECOND_NS,
                                    .spilled_bytes = REGION_BYTES,
                                    .window = {.spill_bytes = WINDOW_BYTES}};
    return read_around_judge(region, chunk, &arrival);
}

static void test_read_around_ends_soon_where_little_of_each_chunk_gets_mapped(void **state)
{
    (void)state;
    struct read_around region = {.chunks = REGION_BYTES / CHUNK_BYTES, .is_on = true};
    struct chunk_growth chunk = {0};
    for (uint32_t touch = 0; touch < 100 * 32; touch++) /* a pass takes all of each in turn */
        assert_int_equal(touch_cached(&region, &chunk, touch % 32 + 1), READ_AROUND_STAYS_ON);
    uint64_t read_bytes = 0;
    while (touch_cached(&region, &chunk, 1) == READ_AROUND_STAYS_ON)
        read_bytes += CHUNK_BYTES;
    assert_in_range(read_bytes, CHUNK_BYTES, WINDOW_BYTES);
}

static void test_what_read_around_left_in_the_cache_is_not_taken_for_strips(void **state)
{
    (void)state;
    struct read_around region = {.chunks = REGION_BYTES / CHUNK_BYTES};
    struct chunk_growth chunk = {0};
    for (uint32_t touches = 1; touches <= 8; touches++)
        assert_int_equal(touch_cached(&region, &chunk, touches), READ_AROUND_STAYS_OFF);
}

static uint64_t bound_for(struct round_observation seen, uint64_t last_spill_bytes)
{
    struct residency cache = {0};
    struct eviction_policy policy = {.last_rss = {.spill_bytes = last_spill_bytes},
                                     .most_spilled_bytes = REGION_BYTES};
    seen.rss.spill_bytes = seen.allowed_bytes = WINDOW_BYTES;
    seen.spilled_bytes = REGION_BYTES;
    return eviction_bound_bytes(&policy, &cache, &seen);
}

static void test_a_backlog_or_a_leap_takes_room_from_what_is_kept(void **state)
{
    (void)state;
    const struct round_observation calm = {0};
    const struct round_observation behind = {.backlog_bytes = 16 * MIB};
    assert_int_equal(bound_for(calm, WINDOW_BYTES), WINDOW_BYTES);
    assert_int_equal(bound_for(behind, WINDOW_BYTES), WINDOW_BYTES - 16 * MIB);
    assert_int_equal(bound_for(calm, WINDOW_BYTES - 20 * MIB), WINDOW_BYTES - 20 * MIB);
}

static void test_a_soft_limit_lends_most_of_its_margin_to_unmapped_pages(void **state)
{
    (void)state;
    struct round_observation seen = {.window = {.margin_bytes = 16 * MIB, .is_soft = true},
                                     .backlog_bytes = 12 * MIB};
    assert_int_equal(bound_for(seen, WINDOW_BYTES), WINDOW_BYTES);
    seen.probation_bytes = 6 * MIB;
    assert_int_equal(bound_for(seen, WINDOW_BYTES), WINDOW_BYTES - 6 * MIB);
    seen.window.is_soft = false;
    assert_int_equal(bound_for(seen, WINDOW_BYTES), WINDOW_BYTES - 10 * MIB);
    seen.window.margin_bytes = 0;
    seen.backlog_bytes = 16 * MIB;
    assert_int_equal(bound_for(seen, WINDOW_BYTES), WINDOW_BYTES - 22 * MIB);
}

static void test_probation_gets_only_room_that_nothing_else_has(void **state)
{
    (void)state;
    struct round_observation seen = {.allowed_bytes = WINDOW_BYTES};
    assert_int_equal(eviction_most_probation_bytes(&seen, WINDOW_BYTES), CHUNK_BYTES);
    assert_in_range(eviction_most_probation_bytes(&seen, 0), 4 * CHUNK_BYTES, WINDOW_BYTES / 4);
    seen.window.is_soft = true;
    assert_int_equal(eviction_most_probation_bytes(&seen, 0), WINDOW_BYTES / 3);
    seen.ahead_bytes = MIB;
    assert_int_equal(eviction_most_probation_bytes(&seen, 0), 0);
    seen.ahead_bytes = 0;
    seen.allowed_bytes = 0; /* a call has leased it all */
    assert_int_equal(eviction_most_probation_bytes(&seen, 0), 0);
}

static void test_a_blocked_call_gets_even_the_least_window_unless_a_loop_runs(void **state)
{
    (void)state;
    struct eviction_policy policy = {0};
    struct residency cache = {0};
    struct round_observation seen = {.spilled_bytes = REGION_BYTES};
    assert_int_equal(eviction_bound_bytes(&policy, &cache, &seen), LEAST_WINDOW_BYTES);
    seen.window.workspace_bytes = MIB;
    assert_int_equal(eviction_bound_bytes(&policy, &cache, &seen), 0);
    assert_int_equal(eviction_bound_bytes(&policy, &cache, &seen), 0);
    seen.rss.spill_bytes += CHUNK_BYTES;
    assert_int_equal(eviction_bound_bytes(&policy, &cache, &seen), LEAST_WINDOW_BYTES);
}

static void test_pages_that_come_straight_back_show_such_a_loop_too(void **state)
{
    (void)state;
    struct eviction_policy policy = {0};
    struct residency cache = {0};
    const struct round_observation seen = {.window = {.workspace_bytes = MIB},
                                           .spilled_bytes = REGION_BYTES};
    assert_int_equal(eviction_bound_bytes(&policy, &cache, &seen), 0);
    cache.policy.thrashed_bytes += CHUNK_BYTES;
    assert_int_equal(eviction_bound_bytes(&policy, &cache, &seen), LEAST_WINDOW_BYTES);
}

static void test_a_temporary_that_comes_and_goes_takes_room_only_once(void **state)
{
    (void)state;
    struct eviction_policy policy = {.most_spilled_bytes = REGION_BYTES};
    struct residency cache = {0};
    struct round_observation seen = {.allowed_bytes = WINDOW_BYTES};
    for (unsigned turn = 1; turn < 20; turn++) {
        seen.spilled_bytes = REGION_BYTES + turn % 2 * WINDOW_BYTES;
        const uint64_t bound_bytes = eviction_bound_bytes(&policy, &cache, &seen);
        if (turn == 1 || turn == 19)
            assert_int_equal(bound_bytes, turn == 1 ? WINDOW_BYTES / 4 : WINDOW_BYTES);
        cache.evicted_bytes += WINDOW_BYTES;
    }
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
    seen.now_ns += 100 * MILLISECOND_NS;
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

static struct walk_region roomy_region(void)
{
    return (struct walk_region){
        .chunks = 16, .window_pages = 3072, .chunk_pages = CHUNK_MOST_PAGES};
}

static struct page_set rows_of_columns(int column_pages, int first_row, int end_row)
{
    struct page_set pages = {{0}};
    for (int page = 0; page < CHUNK_MOST_PAGES; page++)
        if (page % column_pages >= first_row && page % column_pages < end_row)
            page_set_add(&pages, page);
    return pages;
}

static void assert_rows(struct page_set pages, int first_row, int end_row)
{
    const struct page_set expected = rows_of_columns(32, first_row, end_row);
    assert_memory_equal(&pages, &expected, sizeof pages);
}

/* The window holds 12 pages of each column, which makes batches of 4. */
static void test_a_walk_gets_each_batch_once_and_loses_only_what_it_has_used(void **state)
{
    (void)state;
    struct walk_region region = roomy_region();
    struct column_walk walk = {0};
    struct page_set mapped = rows_of_columns(32, 0, 1);
    assert_rows(column_walk_follow(&walk, &mapped, &region), 1, 3);
    mapped = rows_of_columns(32, 0, 3);
    assert_rows(column_walk_follow(&walk, &mapped, &region), 3, 7);
    mapped = rows_of_columns(32, 0, 4);
    assert_rows(column_walk_follow(&walk, &mapped, &region), 0, 0);
    mapped = rows_of_columns(32, 0, 7);
    assert_rows(column_walk_follow(&walk, &mapped, &region), 7, 11);
    assert_rows(column_walk_trim(&walk), 0, 2);
    assert_rows(walk.mapped, 2, 7);
    assert_rows(walk.ahead, 7, 11);
}

static void test_random_pages_are_not_taken_for_columns(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        struct walk_region region = roomy_region();
        struct column_walk walk = {0};
        struct page_set mapped = {{0}};
        for (int look = 0; look < 20; look++) {
            for (int touch = 0; touch < 30; touch++)
                page_set_add(&mapped, (int)seeded_below(&seed, CHUNK_MOST_PAGES));
            const struct page_set wanted = column_walk_follow(&walk, &mapped, &region);
            assert_int_equal(page_set_count(&wanted), 0);
        }
    }
}

static void test_page_sets_agree_with_their_flags(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int pages = 1; pages <= CHUNK_MOST_PAGES; pages++) {
        unsigned char flags[CHUNK_MOST_PAGES + 1] = {0};
        for (int page = 0; page < pages; page++)
            flags[page] = seeded_below(&seed, 2 + (uint64_t)pages % 100) > 0;
        const struct page_set set = page_set_of(flags, pages);
        int count = 0;
        int runs = 0;
        for (struct page_run run = {0}; page_set_next_run(&set, &run); runs++) {
            assert_true((run.first == 0 || !flags[run.first - 1]) && !flags[run.end]);
            for (int page = run.first; page < run.end; page++)
                count += flags[page];
        }
        assert_int_equal(page_set_count(&set), count);
        assert_int_equal(page_set_count_runs(&set), runs);
        const struct page_set all = page_set_first(pages);
        assert_int_equal(page_set_count(&all), pages);
    }
}

static void test_scattered_growth_is_searched_for_less_often(void **state)
{
    (void)state;
    const struct scan_yield streams = {.partial_chunks = 2, .growing_chunks = 2};
    const struct scan_yield scattered = {.partial_chunks = 256, .growing_chunks = 200};
    assert_true(scan_follows_frontiers(&streams));
    assert_false(scan_follows_frontiers(&scattered));
    assert_int_equal(scan_least_for_full_scan(&streams, REGION_BYTES, 32 * MIB), SCAN_NOISE_BYTES);
    assert_in_range(scan_least_for_full_scan(&scattered, REGION_BYTES, 16 * MIB), MIB, 4 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_repeated_sweeps_load_only_what_does_not_fit_and_mostly_by_chunks),
        cmocka_unit_test(test_a_new_region_starts_to_leave_long_before_the_window_is_full),
        cmocka_unit_test(test_a_region_that_fits_is_never_evicted),
        cmocka_unit_test(test_strides_load_only_their_pages),
        cmocka_unit_test(test_strides_after_a_sweep_lose_read_around),
        cmocka_unit_test(test_hot_data_that_fits_comes_to_stay_beside_cold_data),
        cmocka_unit_test(test_hot_data_is_seldom_reloaded_while_cold_data_streams_past),
        cmocka_unit_test(test_random_access_loads_single_pages),
        cmocka_unit_test(test_a_writer_that_outruns_the_disk_loses_read_around),
        cmocka_unit_test(test_every_other_page_is_no_pass_if_those_pages_could_stay),
        cmocka_unit_test(test_read_around_ends_soon_where_little_of_each_chunk_gets_mapped),
        cmocka_unit_test(test_what_read_around_left_in_the_cache_is_not_taken_for_strips),
        cmocka_unit_test(test_a_backlog_or_a_leap_takes_room_from_what_is_kept),
        cmocka_unit_test(test_a_soft_limit_lends_most_of_its_margin_to_unmapped_pages),
        cmocka_unit_test(test_probation_gets_only_room_that_nothing_else_has),
        cmocka_unit_test(test_a_blocked_call_gets_even_the_least_window_unless_a_loop_runs),
        cmocka_unit_test(test_pages_that_come_straight_back_show_such_a_loop_too),
        cmocka_unit_test(test_a_temporary_that_comes_and_goes_takes_room_only_once),
        cmocka_unit_test(test_polling_slows_in_a_long_call_until_pages_arrive),
        cmocka_unit_test(test_what_is_kept_follows_the_program_to_other_data),
        cmocka_unit_test(test_many_streams_get_room_beside_what_is_kept),
        cmocka_unit_test(test_wide_strips_are_read_by_chunks),
        cmocka_unit_test(test_narrow_strips_far_apart_come_to_stay),
        cmocka_unit_test(test_strides_in_either_direction_are_read_ahead),
        cmocka_unit_test(test_finished_pages_leave_before_a_chunk_in_use_but_not_the_bands),
        cmocka_unit_test(test_strides_take_back_what_a_sweep_kept),
        cmocka_unit_test(test_a_walk_gets_each_batch_once_and_loses_only_what_it_has_used),
        cmocka_unit_test(test_page_sets_agree_with_their_flags),
        cmocka_unit_test(test_scattered_growth_is_searched_for_less_often),
        cmocka_unit_test(test_random_pages_are_not_taken_for_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
