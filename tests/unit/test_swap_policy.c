/* The swap's policy, against traces of access. Memory is 1 MiB units that are used whole. */
#include "planner/placement/placement.h"
#include "planner/swap/swap.h"
#include "tests/unit/seeded.h"

#include <string.h>

enum { UNITS = 2048, ROOM = 256 };

static struct replay {
    struct replacement policy;
    struct swap_unit surveys[2][UNITS];
    unsigned turn;
    bool is_resident[UNITS];
    bool is_swapped[UNITS];
    bool is_shared[UNITS];
    unsigned resident;
    unsigned misses;
} replay;

static int start(void **state)
{
    (void)state;
    memset(&replay, 0, sizeof replay);
    replay.policy = (struct replacement){.room_bytes = ROOM * MIB, .unit_bytes = MIB};
    return 0;
}

static struct swap_units survey(void)
{
    const struct swap_units before = {replay.surveys[replay.turn], UNITS};
    replay.turn = 1 - replay.turn;
    const struct swap_units now = {replay.surveys[replay.turn], UNITS};
    for (unsigned i = 0; i < UNITS; i++)
        now.list[i] = (struct swap_unit){.start = i * MIB,
                                         .resident_bytes = replay.is_resident[i] ? MIB : 0,
                                         .is_swapped = replay.is_swapped[i],
                                         .is_shared = replay.is_shared[i]};
    swap_policy_observe(&replay.policy, before, now);
    return now;
}

static void swap_a_batch(void)
{
    static struct keyed order[UNITS];
    const struct swap_units units = survey();
    swap_policy_choose(&replay.policy, units, swap_batch_bytes(ROOM * MIB),
                       swap_batch_bytes(ROOM * MIB), order);
    for (unsigned i = 0; i < UNITS; i++) {
        if (!units.list[i].is_victim)
            continue;
        swap_policy_evicted(&replay.policy, &units.list[i]);
        replay.is_resident[i] = false;
        replay.is_swapped[i] = true;
        replay.resident--;
    }
}

static void touch(unsigned unit)
{
    if (replay.is_resident[unit])
        return;
    if (replay.resident == ROOM)
        swap_a_batch();
    else if (replay.resident % 32 == 0 && replay.policy.idle_pending_bytes == 0)
        survey();
    replay.is_resident[unit] = true;
    replay.resident++;
    replay.misses++;
}

/* Returns the misses. */
static unsigned sweep(unsigned first, unsigned count, unsigned laps)
{
    const unsigned before = replay.misses;
    for (unsigned i = 0; i < count * laps; i++)
        touch(first + i % count);
    return replay.misses - before;
}

static void cold_data_gives_way_to_a_loop_that_fits(void **state)
{
    (void)state;
    sweep(0, 3 * ROOM, 1);
    assert_int_equal(sweep(1000, ROOM / 2, 20), ROOM / 2);
}

/* Oldest first would miss every unit of every lap, and no policy can keep more than the room. */
static void half_of_the_room_stays_useful_in_a_sweep_that_does_not_fit(void **state)
{
    for (unsigned count = ROOM * 5 / 4; count <= 3 * ROOM; count += ROOM / 4) {
        start(state);
        sweep(0, count, 3);
        const unsigned misses = sweep(0, count, 10) / 10;
        print_message("%u units: %u misses a lap\n", count, misses);
        assert_in_range(misses, count - ROOM, count - ROOM / 2);
    }
}

static void what_was_kept_gives_way_when_the_program_moves_on(void **state)
{
    (void)state;
    sweep(1000, ROOM * 3 / 4, 1);
    sweep(0, 2 * ROOM, 10);
    sweep(1000, ROOM * 3 / 4, 12);
    assert_int_equal(sweep(1000, ROOM * 3 / 4, 5), 0);
}

static void hot_units_beside_a_fill_seldom_leave(void **state)
{
    (void)state;
    enum { HOT = 16, COLD = 1900 };
    unsigned misses = 0;
    for (unsigned unit = HOT; unit < HOT + COLD; unit++) {
        touch(unit);
        misses += sweep(0, HOT, 1);
    }
    print_message("%u hot misses\n", misses);
    assert_in_range(misses, HOT, HOT * COLD / ROOM * 2 / 3);
}

static void units_that_a_forked_process_shares_go_last(void **state)
{
    (void)state;
    memset(replay.is_shared, true, ROOM / 2);
    sweep(0, 4 * ROOM, 1);
    assert_int_equal(sweep(0, ROOM / 2, 1), 0);
}

static void the_last_clean_victims_get_probation_and_come_back_without_a_read(void **state)
{
    (void)state;
    enum { COUNT = 6, VICTIMS = 4, DIRTY = 2 };
    struct swap_unit before[COUNT];
    struct swap_unit now[COUNT];
    struct keyed order[COUNT];
    for (unsigned i = 0; i < COUNT; i++) {
        before[i] = now[i] = (struct swap_unit){.start = i * MIB,
                                                .resident_bytes = MIB,
                                                .clean_bytes = i == DIRTY ? 0 : MIB,
                                                .is_swapped = true};
        replacement_note_arrival(&replay.policy, &before[i].history, MIB);
    }
    before[COUNT - 1].cached_bytes = MIB; /* from the pause before */
    before[COUNT - 1].is_on_probation = true;
    const struct swap_units units = {before, COUNT};
    const size_t ranked = swap_policy_choose(&replay.policy, units, VICTIMS * MIB, 0, order);
    for (unsigned i = 0; i < VICTIMS; i++)
        swap_policy_evicted(&replay.policy, &before[i]);
    swap_policy_keep_cache(&replay.policy, units, order, ranked, 2 * MIB);
    for (unsigned i = 0; i < COUNT; i++) {
        assert_int_equal(before[i].cached_bytes, i == 1 || i == 3 ? MIB : 0);
        assert_int_equal(before[i].drops_cache, i == 0 || i == DIRTY || i == COUNT - 1);
    }
    now[0].resident_bytes = 0;
    assert_int_equal(swap_policy_observe(&replay.policy, units, (struct swap_units){now, COUNT}),
                     MIB);
}

static void what_was_read_ahead_stays_cached_until_the_program_moves_on(void **state)
{
    (void)state;
    enum { COUNT = 12, AT_WORK = 2, FAR = 10 };
    struct swap_unit surveys[2][COUNT];
    for (unsigned i = 0; i < COUNT; i++)
        surveys[0][i] = surveys[1][i] =
            (struct swap_unit){.start = i * MIB, .absent_bytes = MIB, .is_swapped = true};
    struct swap_unit *now = surveys[0];
    const struct swap_units first = {now, COUNT};
    now[AT_WORK].resident_bytes = now[AT_WORK].changed_bytes = 64 * KIB;
    replay.policy.time = GIB;
    swap_policy_observe(&replay.policy, (struct swap_units){0}, first);
    for (unsigned i = 0; i < COUNT; i++)
        assert_int_equal(now[i].may_have_cache, i >= AT_WORK - 1 && i <= AT_WORK + 4);
    now[AT_WORK].cached_bytes = MIB - 64 * KIB;
    now[AT_WORK + 1].cached_bytes = now[FAR].cached_bytes = MIB;
    assert_int_equal(swap_policy_needed_cache_bytes(&replay.policy, first), 64 * KIB);
    now[0].resident_bytes = 4 * MIB;
    assert_int_equal(swap_policy_needed_cache_bytes(&replay.policy, first), 2 * MIB - 64 * KIB);
    swap_policy_keep_cache(&replay.policy, first, NULL, 0, GIB);
    assert_true(!now[AT_WORK].drops_cache && now[AT_WORK].drops_stale);
    assert_true(!now[AT_WORK + 1].drops_cache && now[FAR].drops_cache);

    now = surveys[1];
    const struct swap_units second = {now, COUNT};
    now[AT_WORK].resident_bytes = now[AT_WORK].changed_bytes = 64 * KIB;
    replay.policy.time += GIB;
    swap_policy_observe(&replay.policy, first, second);
    assert_true(now[AT_WORK].may_have_cache && !now[FAR].may_have_cache);
    now[AT_WORK].cached_bytes = MIB - 64 * KIB;
    assert_int_equal(swap_policy_needed_cache_bytes(&replay.policy, second), 0);
    swap_policy_keep_cache(&replay.policy, second, NULL, 0, GIB);
    assert_true(now[AT_WORK].drops_cache);
}

static void a_huge_page_that_is_partly_rewritten_takes_room_until_it_leaves(void **state)
{
    (void)state;
    struct swap_unit unit = {.resident_bytes = 2 * MIB,
                             .clean_bytes = MIB / 2,
                             .changed_bytes = 3 * MIB / 2,
                             .is_swapped = true,
                             .reads_huge_pages = true};
    const struct swap_units units = {&unit, 1};
    swap_policy_observe(&replay.policy, (struct swap_units){0}, units);
    replay.policy.time += GIB;
    assert_int_equal(swap_policy_needed_cache_bytes(&replay.policy, units), 3 * MIB / 2);
    swap_policy_keep_cache(&replay.policy, units, NULL, 0, 0);
    assert_false(unit.drops_cache);
    unit.is_victim = true;
    swap_policy_evicted(&replay.policy, &unit);
    assert_int_equal(swap_policy_needed_cache_bytes(&replay.policy, units), 0);
    swap_policy_keep_cache(&replay.policy, units, NULL, 0, 0);
    assert_true(unit.drops_cache);
}

static void the_brake_waits_only_for_what_the_pager_will_free(void **state)
{
    (void)state;
    struct brake_inputs reading = {.capacity_bytes = 256 * MIB,
                                   .trigger_bytes = 232 * MIB,
                                   .brake_bytes = 232 * MIB,
                                   .resident_bytes = 176 * MIB,
                                   .unpinned_bytes = 170 * MIB,
                                   .probation_bytes = 90 * MIB,
                                   .is_holding = true};
    assert_int_equal(swap_braking_bytes(&reading), 0);
    reading.probation_bytes = 70 * MIB;
    reading.backlog_bytes = 22 * MIB;
    assert_int_equal(swap_braking_bytes(&reading), 22 * MIB);
    reading.is_holding = false;
    assert_int_equal(swap_braking_bytes(&reading), 14 * MIB);
    reading.backlog_bytes = reading.probation_bytes = 0;
    reading.resident_bytes = 240 * MIB;
    assert_int_equal(swap_braking_bytes(&reading), 8 * MIB);
    reading.unpinned_bytes = 0;
    assert_int_equal(swap_braking_bytes(&reading), 0);
}

static void the_brake_does_not_wait_for_the_swaps_trigger(void **state)
{
    (void)state;
    const struct brake_inputs reading = {.capacity_bytes = 64 * MIB,
                                         .trigger_bytes = 56 * MIB,
                                         .brake_bytes = 49 * MIB,
                                         .resident_bytes = 52 * MIB,
                                         .unpinned_bytes = 48 * MIB};
    assert_int_equal(swap_braking_bytes(&reading), 3 * MIB);
}

static void the_front_of_a_sweep_is_the_newest_in_either_direction(void **state)
{
    (void)state;
    for (unsigned unit = 100; unit < 110; unit += 3) {
        memset(&replay.is_resident[unit], true, 3);
        const struct swap_unit *grown = &survey().list[unit];
        assert_true(grown[2].history.arrival_time > grown[0].history.arrival_time);
    }
    replay.is_resident[200] = true;
    survey();
    for (unsigned unit = 197; unit > 190; unit -= 3) {
        memset(&replay.is_resident[unit], true, 3);
        const struct swap_unit *grown = &survey().list[unit];
        assert_true(grown[0].history.arrival_time > grown[2].history.arrival_time);
    }
}

static void a_noted_use_makes_old_units_young(void **state)
{
    (void)state;
    sweep(0, ROOM, 1);
    swap_policy_note_use(&replay.policy, survey(), 0, 32 * MIB, true);
    sweep(ROOM, ROOM / 2, 1);
    assert_int_equal(sweep(0, 32, 1), 0);
    assert_int_equal(sweep(32, 32, 1), 32);
}

static void a_running_calls_operands_go_last(void **state)
{
    (void)state;
    struct swap_unit list[] = {{.resident_bytes = MIB}, {.start = MIB, .resident_bytes = MIB}};
    const struct swap_units units = {list, 2};
    swap_policy_note_use(&replay.policy, units, 0, MIB, false);
    swap_policy_choose(&replay.policy, units, 2 * MIB, MIB, (struct keyed[2]){0});
    assert_true(!list[0].is_victim && list[1].is_victim);
}

static void sorting_agrees_with_counting(void **state)
{
    (void)state;
    struct keyed items[257];
    for (size_t count = 0; count <= 257; count += count < 4 ? 1 : 253) {
        for (size_t i = 0; i < count; i++)
            items[i] =
                (struct keyed){(count - 1 - i) * 101 % count / 2, (count - 1 - i) * 101 % count};
        sort_keyed(items, count);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(items[i].value, i);
    }
}

static void the_margin_follows_growth_and_spares_a_job_at_85_percent(void **state)
{
    (void)state;
    for (uint64_t bytes = 16 * MIB; bytes < 1024 * GIB; bytes *= 3) {
        const struct capacity limit = {.bytes = bytes};
        const struct capacity cgroup = {.bytes = bytes, .is_enforced = true};
        assert_true(swap_trigger_bytes(limit, UNBOUNDED) > bytes / 100 * 85);
        assert_true(swap_trigger_bytes(limit, 4 * MIB) < swap_trigger_bytes(limit, 0));
        assert_true(swap_trigger_bytes(cgroup, 4 * MIB) <= swap_trigger_bytes(limit, 4 * MIB));
        assert_int_equal(swap_trigger_beside_bytes(cgroup, 0, 0), swap_trigger_bytes(cgroup, 0));
        assert_int_equal(swap_trigger_beside_bytes(cgroup, 0, bytes), swap_trigger_bytes(limit, 0));
    }
    const struct capacity host = {.bytes = 8 * GIB, .least_margin_bytes = GIB};
    assert_int_equal(swap_trigger_bytes(host, 0), 7 * GIB);
}

static void a_job_that_grows_again_gets_its_margin_back(void **state)
{
    (void)state;
    const struct capacity limit = {.bytes = 128 * MIB};
    assert_int_equal(swap_settled_trigger_bytes(limit, 116 * MIB, 0), 124 * MIB);
    assert_int_equal(swap_settled_trigger_bytes(limit, 116 * MIB, MIB), 120 * MIB);
    /* What it had may come back at any speed. */
    assert_int_equal(swap_settled_trigger_bytes(limit, 116 * MIB, 16 * MIB), 117 * MIB);
    assert_int_equal(swap_settled_trigger_bytes(limit, 124 * MIB, 16 * MIB), 124 * MIB);
}

static void the_window_goes_to_whichever_side_is_short_of_room(void **state)
{
    (void)state;
    const uint64_t idle = swap_window_bytes(GIB, 8 * GIB, (struct recent_traffic){0, GIB});
    const uint64_t both = swap_window_bytes(GIB, 8 * GIB, (struct recent_traffic){GIB, GIB});
    const uint64_t busy = swap_window_bytes(GIB, 8 * GIB, (struct recent_traffic){GIB, 0});
    assert_true(idle < GIB / 64 && both > GIB / 8 && both < GIB / 2 && busy > GIB / 4 * 3);
    assert_int_equal(swap_window_bytes(GIB, 20 * MIB, (struct recent_traffic){GIB, 0}), 20 * MIB);
}

static void the_heap_takes_what_could_be_resident_if_the_disk_has_room(void **state)
{
    (void)state;
    struct budget_inputs inputs = budget_no_inputs();
    inputs.limit_bytes = 400 * MIB;
    inputs.held_bytes = 20 * MIB;
    const struct budget budget = budget_plan(&inputs);
    assert_true(placement_fits_with_swap(
        &budget, &(struct swap_demand){300 * MIB, GIB, GIB, .has_spilled = false}));
    assert_false(placement_fits_with_swap(
        &budget, &(struct swap_demand){380 * MIB, GIB, GIB, .has_spilled = false}));
    assert_false(placement_fits_with_swap(
        &budget, &(struct swap_demand){MIB, GIB, GIB / 2, .has_spilled = false}));
    assert_true(placement_fits_with_swap(
        &budget, &(struct swap_demand){360 * MIB, 360 * MIB, GIB, .has_spilled = false}));
    assert_false(placement_fits_with_swap(
        &budget, &(struct swap_demand){360 * MIB, 360 * MIB, GIB, .has_spilled = true}));
    assert_true(placement_fits_with_swap(
        &budget, &(struct swap_demand){MIB, 300 * MIB, 0, .has_spilled = false}));
}

/* How many of 200 rounds are wide, if the program uses these parts of a narrow and a wide read. */
static unsigned wide_rounds(struct swap_reads *reading, uint64_t capacity_bytes, unsigned part,
                            unsigned wide_part)
{
    const uint64_t bytes = swap_batch_bytes(capacity_bytes);
    unsigned count = 0;
    for (unsigned round = 0; round < 200; round++) {
        const bool is_wide = reading->is_wide;
        swap_reads_observe(reading, capacity_bytes, bytes, bytes / (is_wide ? wide_part : part));
        count += is_wide;
    }
    return count;
}

static void reads_are_wide_only_while_they_are_used(void **state)
{
    (void)state;
    struct swap_reads reading = {0};
    assert_int_equal(wide_rounds(&reading, GIB, 8, 1), 0);
    assert_in_range(wide_rounds(&reading, GIB, 1, 1), 170, 199); /* one round in nine is a probe */
    assert_in_range(wide_rounds(&reading, GIB, 8, 1), 0, 16);
    assert_in_range(wide_rounds(&reading, GIB, 1, 2), 1, 20);
    assert_int_equal(wide_rounds(&reading, 64 * MIB, 1, 1), 0);
}

static void reads_go_by_page_from_short_runs_until_they_are_long(void **state)
{
    (void)state;
    const struct returns sweep_front = {.resident_bytes = 2 * MIB + 64 * KIB, .runs = 2};
    const struct returns scattered = {.resident_bytes = UINT64_C(20) * 64 * KIB, .runs = 20};
    const struct returns few_pages = {.resident_bytes = 8 * KIB, .runs = 2};
    assert_false(swap_reads_is_by_page(false, sweep_front));
    assert_false(swap_reads_is_by_page(false, few_pages));
    assert_true(swap_reads_is_by_page(false, scattered));
    assert_true(swap_reads_is_by_page(true, few_pages));
    assert_true(swap_reads_is_by_page(true, (struct returns){0}));
    assert_false(swap_reads_is_by_page(true, sweep_front));
}

static void short_runs_that_lie_close_together_are_read_together(void **state)
{
    (void)state;
    const struct returns every_other_page = {2 * MIB, MIB, MIB, .runs = 256};
    const struct returns one_page_more_in_each = {256 * MIB, MIB, 128 * MIB, .runs = 32768};
    assert_false(swap_reads_is_by_page(true, every_other_page));
    assert_true(swap_reads_is_by_page(true, one_page_more_in_each));
}

static void a_batch_grows_until_the_job_runs_ten_times_as_long_as_a_survey(void **state)
{
    (void)state;
    const uint64_t least_bytes = swap_batch_bytes(GIB);
    assert_int_equal(swap_next_batch_bytes(GIB, least_bytes, SECOND_NS, MILLISECOND_NS),
                     least_bytes);
    assert_int_equal(
        swap_next_batch_bytes(GIB, least_bytes, 10 * MILLISECOND_NS, 2 * MILLISECOND_NS),
        2 * least_bytes);
    assert_int_equal(swap_next_batch_bytes(GIB, least_bytes, 0, MILLISECOND_NS), GIB / 9);
}

static void new_data_at_an_old_address_has_no_history(void **state)
{
    (void)state;
    struct swap_unit before = {.resident_bytes = MIB};
    swap_policy_evicted(&replay.policy, &before);
    for (int is_swapped = 0; is_swapped <= 1; is_swapped++) {
        struct swap_unit now = {.resident_bytes = MIB, .is_swapped = is_swapped};
        swap_policy_observe(&replay.policy, (struct swap_units){&before, 1},
                            (struct swap_units){&now, 1});
        assert_int_equal(now.history.heat, is_swapped);
    }
}

static void the_rest_of_a_stream_that_has_stopped_leaves(void **state)
{
    (void)state;
    const unsigned swept = 3 * ROOM / 2;
    sweep(0, swept, 3);
    sweep(swept, UNITS - swept, 1);
    for (unsigned i = 0; i < swept; i++)
        assert_false(replay.is_resident[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(cold_data_gives_way_to_a_loop_that_fits, start),
        cmocka_unit_test(half_of_the_room_stays_useful_in_a_sweep_that_does_not_fit),
        cmocka_unit_test_setup(what_was_kept_gives_way_when_the_program_moves_on, start),
        cmocka_unit_test_setup(the_rest_of_a_stream_that_has_stopped_leaves, start),
        cmocka_unit_test_setup(hot_units_beside_a_fill_seldom_leave, start),
        cmocka_unit_test_setup(units_that_a_forked_process_shares_go_last, start),
        cmocka_unit_test_setup(the_last_clean_victims_get_probation_and_come_back_without_a_read,
                               start),
        cmocka_unit_test_setup(what_was_read_ahead_stays_cached_until_the_program_moves_on, start),
        cmocka_unit_test_setup(the_front_of_a_sweep_is_the_newest_in_either_direction, start),
        cmocka_unit_test_setup(a_huge_page_that_is_partly_rewritten_takes_room_until_it_leaves,
                               start),
        cmocka_unit_test(the_brake_waits_only_for_what_the_pager_will_free),
        cmocka_unit_test(the_brake_does_not_wait_for_the_swaps_trigger),
        cmocka_unit_test_setup(a_noted_use_makes_old_units_young, start),
        cmocka_unit_test(reads_are_wide_only_while_they_are_used),
        cmocka_unit_test_setup(a_running_calls_operands_go_last, start),
        cmocka_unit_test(reads_go_by_page_from_short_runs_until_they_are_long),
        cmocka_unit_test_setup(new_data_at_an_old_address_has_no_history, start),
        cmocka_unit_test(sorting_agrees_with_counting),
        cmocka_unit_test(the_margin_follows_growth_and_spares_a_job_at_85_percent),
        cmocka_unit_test(a_job_that_grows_again_gets_its_margin_back),
        cmocka_unit_test(the_window_goes_to_whichever_side_is_short_of_room),
        cmocka_unit_test(short_runs_that_lie_close_together_are_read_together),
        cmocka_unit_test(a_batch_grows_until_the_job_runs_ten_times_as_long_as_a_survey),
        cmocka_unit_test(the_heap_takes_what_could_be_resident_if_the_disk_has_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
