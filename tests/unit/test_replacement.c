/* The replacement policy, judged by what it makes the traces of real jobs cost. */
#include "planner/pools/pools.h"
#include "tests/unit/seeded.h"
#include "tools/bench/floor/trace.h"

#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct unit {
    struct resident_range range; /* first, so that a range leads back to its unit */
    bool is_changed, is_on_disk;
};

/* The policy is told only of misses, as in a real run. */
static struct trace_traffic replay(const struct trace *trace, uint64_t room_units)
{
    const uint64_t room_bytes = room_units * trace->unit_bytes;
    struct residency cache = {
        .policy = {.room_bytes = room_bytes, .unit_bytes = trace->unit_bytes}};
    struct unit *units = calloc(trace->unit_count, sizeof *units);
    struct trace_traffic traffic = {0};
    for (size_t i = 0; i < trace->event_count; i++) {
        struct unit *unit = &units[trace_unit_of(trace->events[i])];
        const enum trace_action action = trace_action_of(trace->events[i]);
        if (action == TRACE_FREE) {
            residency_remove(&cache, &unit->range, MISS_FREED);
            unit->is_changed = unit->is_on_disk = false;
            continue;
        }
        traffic.reads += unit->range.bytes == 0 && unit->is_on_disk;
        unit->is_changed = unit->is_changed || action == TRACE_WRITE;
        residency_observe(&cache, &unit->range, trace->unit_bytes);
        for (struct resident_range *range; (range = residency_victim(&cache, room_bytes));) {
            struct unit *victim = (struct unit *)range;
            traffic.writes += victim->is_changed;
            victim->is_on_disk = victim->is_on_disk || victim->is_changed;
            victim->is_changed = false;
            residency_remove(&cache, range, MISS_EVICTED);
        }
    }
    free(units);
    return traffic;
}

static double total(struct trace_traffic traffic)
{
    return (double)(traffic.reads + traffic.writes);
}

static void real_jobs_come_near_the_floor_and_beat_least_recently_used(void **state)
{
    (void)state;
    enum { JOBS = 5 };
    static const char *const jobs[JOBS] = {"cholmod", "fft3d", "mumps3d", "pandas_etl", "superlu"};
    double product = 1, product_of_lru = 1;
    for (size_t i = 0; i < JOBS; i++) {
        char path[64];
        struct trace trace;
        snprintf(path, sizeof path, "tests/traces/%s.trace", jobs[i]);
        assert_true(trace_load(path, &trace));
        const uint64_t room_units = trace_peak_units(&trace) / 3;
        const double least = total(trace_replay_belady(&trace, room_units));
        const double ratio = total(replay(&trace, room_units)) / least;
        const double ratio_of_lru = total(trace_replay_lru(&trace, room_units)) / least;
        print_message("%s: %.2f times the floor, and LRU %.2f\n", jobs[i], ratio, ratio_of_lru);
        product *= ratio;
        product_of_lru *= ratio_of_lru;
        trace_unload(&trace);
    }
    const double mean = pow(product, 1.0 / JOBS);
    print_message("geometric mean: %.2f\n", mean);
    assert_true(mean < 1.6 && mean < 0.9 * pow(product_of_lru, 1.0 / JOBS));
}

static void no_run_is_long_enough_to_underflow(void **state)
{
    (void)state;
    struct replacement policy = {.room_bytes = 4 * MIB, .unit_bytes = MIB};
    struct history unit = {0};
    replacement_note_eviction(&policy, &unit, MIB);
    feclearexcept(FE_ALL_EXCEPT);
    for (int arrival = 0; arrival < 10000; arrival++)
        replacement_note_arrival(&policy, &unit, MIB);
    policy.room_bytes = UNBOUNDED;
    replacement_note_arrival(&policy, &unit, MIB);
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_jobs_come_near_the_floor_and_beat_least_recently_used),
        cmocka_unit_test(no_run_is_long_enough_to_underflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
