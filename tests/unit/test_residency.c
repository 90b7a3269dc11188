/* What the residency cache promises: what it keeps, what goes first, and what a reuse saves. */
#include "planner/pools/pools.h"
#include "tests/unit/seeded.h"

enum { RANGES = 12, FULL_BYTES = 8, STEPS = 100000 };

struct fixture {
    struct residency cache;
    struct resident_range ranges[RANGES];
};

static void touch(struct fixture *f, int range)
{
    residency_observe(&f->cache, &f->ranges[range], FULL_BYTES);
}

/* As a call uses an operand. True if nothing had to be loaded. */
static bool use(struct fixture *f, int range)
{
    const bool hit = residency_pin(&f->cache, &f->ranges[range], FULL_BYTES);
    residency_unpin(&f->cache, &f->ranges[range]);
    return hit;
}

static int evict_one(struct fixture *f)
{
    struct resident_range *victim = residency_victim(&f->cache, 0);
    assert_non_null(victim);
    residency_remove(&f->cache, victim, MISS_EVICTED);
    return (int)(victim - f->ranges);
}

static void evict_down_to(struct fixture *f, uint64_t bound_bytes)
{
    int evicted = 0;
    for (struct resident_range *victim; (victim = residency_victim(&f->cache, bound_bytes));) {
        assert_true(victim->bytes > 0 && victim->pins == 0 && ++evicted < RANGES);
        residency_remove(&f->cache, victim, MISS_EVICTED);
    }
}

static void take_random_step(struct fixture *f, uint64_t *seed)
{
    struct resident_range *range = &f->ranges[seeded_below(seed, RANGES)];
    const uint32_t amount = (uint32_t)seeded_below(seed, FULL_BYTES + 1);
    const uint64_t choice = seeded_below(seed, 16);
    if (choice < 5)
        residency_observe(&f->cache, range, amount);
    else if (choice < 7)
        residency_pin(&f->cache, range, FULL_BYTES);
    else if (choice < 12)
        residency_unpin(&f->cache, range);
    else if (choice < 14)
        residency_mark_cold(&f->cache, range, amount < 3);
    else if (choice < 15)
        residency_remove(&f->cache, range, MISS_FREED);
    else
        evict_down_to(f, (uint64_t)amount * FULL_BYTES);
}

struct totals {
    uint64_t entries, bytes, pinned_entries, pinned_bytes;
};

static struct totals totals_of(const struct fixture *f)
{
    struct totals totals = {0};
    for (const struct resident_range *range = f->ranges; range < f->ranges + RANGES; range++) {
        totals.entries += range->bytes > 0;
        totals.bytes += range->bytes;
        totals.pinned_entries += range->pins > 0;
        totals.pinned_bytes += range->pins > 0 ? range->bytes : 0;
    }
    return totals;
}

static void the_totals_add_up_and_what_is_pinned_stays_whole(void **state)
{
    (void)state;
    struct fixture f = {0};
    for (uint64_t seed = 1, step = 0; step < STEPS; step++) {
        take_random_step(&f, &seed);
        const struct totals totals = totals_of(&f);
        assert_int_equal(f.cache.entries, totals.entries);
        assert_int_equal(f.cache.retained_bytes, totals.bytes);
        assert_int_equal(f.cache.pinned_bytes, totals.pinned_bytes);
        assert_int_equal(totals.pinned_bytes, totals.pinned_entries * FULL_BYTES);
    }
    assert_true(f.cache.evictions > 1000 && f.cache.hits > 1000);
}

static void eviction_reaches_any_bound_and_goes_no_further(void **state)
{
    (void)state;
    struct fixture f = {0};
    for (uint64_t seed = 3, round = 0; round < STEPS / 20; round++) {
        for (int step = 0; step < 20; step++)
            take_random_step(&f, &seed);
        const uint64_t bound_bytes = seeded_below(&seed, UINT64_C(6) * FULL_BYTES);
        const struct totals before = totals_of(&f);
        const uint64_t evictions_before = f.cache.evictions;
        evict_down_to(&f, bound_bytes);
        const struct totals after = totals_of(&f);
        const uint64_t left_bytes = after.bytes - after.pinned_bytes;
        assert_true(left_bytes <= bound_bytes || after.entries - after.pinned_entries == 1);
        assert_int_equal(f.cache.evictions - evictions_before, before.entries - after.entries);
        if (before.bytes - before.pinned_bytes <= bound_bytes)
            assert_int_equal(after.bytes, before.bytes);
        else
            assert_true(left_bytes > 0 && left_bytes + FULL_BYTES > bound_bytes);
    }
}

static void what_grew_longest_ago_goes_first(void **state)
{
    (void)state;
    struct fixture f = {0};
    residency_observe(&f.cache, &f.ranges[0], 1);
    for (int range = 1; range < 4; range++)
        touch(&f, range);
    touch(&f, 0);                                 /* grows */
    touch(&f, 1);                                 /* stays as it was */
    residency_observe(&f.cache, &f.ranges[2], 1); /* shrinks */
    for (int range = 1; range < 4; range++)
        assert_int_equal(evict_one(&f), range);
}

static void a_working_set_that_fits_is_loaded_once(void **state)
{
    (void)state;
    for (uint64_t seed = 4, set = 1; set <= RANGES; set++) {
        struct fixture f = {0};
        const uint64_t uses = 1000;
        for (uint64_t i = 0; i < uses; i++) {
            use(&f, (int)seeded_below(&seed, set));
            evict_down_to(&f, set * FULL_BYTES);
        }
        assert_int_equal(f.cache.misses, set);
        assert_int_equal(f.cache.hits, uses - set);
        assert_int_equal(f.cache.loaded_bytes, set * FULL_BYTES);
        assert_int_equal(f.cache.avoided_bytes, (uses - set) * FULL_BYTES);
    }
}

static void a_miss_says_why_and_loads_only_what_is_absent(void **state)
{
    (void)state;
    struct fixture f = {0};
    assert_false(use(&f, 0));
    assert_int_equal(f.cache.last_miss, MISS_NEVER_LOADED);
    residency_remove(&f.cache, &f.ranges[0], MISS_FREED);
    assert_false(use(&f, 0));
    assert_int_equal(f.cache.last_miss, MISS_FREED);
    residency_observe(&f.cache, &f.ranges[0], 0); /* the kernel took it */
    assert_false(use(&f, 0));
    assert_int_equal(f.cache.last_miss, MISS_EVICTED);
    residency_observe(&f.cache, &f.ranges[0], FULL_BYTES - 3);
    assert_false(use(&f, 0));
    assert_int_equal(f.cache.last_miss, MISS_PARTLY_RESIDENT);
    assert_int_equal(f.cache.loaded_bytes, 3 * FULL_BYTES + 3);
}

/* How many ranges stream through a cache of three before range 0 is gone. */
static int arrivals_survived(struct fixture *f)
{
    int arrivals = 0;
    while (f->ranges[0].bytes > 0) {
        assert_true(++arrivals < RANGES);
        touch(f, arrivals);
        evict_down_to(f, UINT64_C(3) * FULL_BYTES);
    }
    return arrivals - 1;
}

static void what_two_calls_used_outlasts_a_stream_but_not_for_ever(void **state)
{
    (void)state;
    struct fixture once = {0};
    struct fixture twice = {0};
    use(&once, 0);
    use(&twice, 0);
    use(&twice, 0);
    assert_true(arrivals_survived(&twice) > arrivals_survived(&once));
}

static void a_freed_range_starts_afresh(void **state)
{
    (void)state;
    struct fixture fresh = {0};
    struct fixture reused = {0};
    use(&reused, 0);
    residency_mark_cold(&reused.cache, &reused.ranges[0], true);
    residency_remove(&reused.cache, &reused.ranges[0], MISS_FREED);
    touch(&fresh, RANGES - 1);
    touch(&reused, RANGES - 1);
    use(&fresh, 0);
    use(&reused, 0);
    assert_int_equal(arrivals_survived(&reused), arrivals_survived(&fresh));
}

static void what_is_not_worth_caching_goes_first_until_the_advice_is_withdrawn(void **state)
{
    (void)state;
    struct fixture f = {0};
    residency_mark_cold(&f.cache, &f.ranges[3], true);
    for (int range = 0; range < 4; range++)
        touch(&f, range);
    assert_int_equal(evict_one(&f), 3);
    residency_mark_cold(&f.cache, &f.ranges[2], true);
    assert_int_equal(evict_one(&f), 2);
    residency_mark_cold(&f.cache, &f.ranges[1], true);
    residency_mark_cold(&f.cache, &f.ranges[1], false);
    assert_int_equal(evict_one(&f), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_totals_add_up_and_what_is_pinned_stays_whole),
        cmocka_unit_test(eviction_reaches_any_bound_and_goes_no_further),
        cmocka_unit_test(what_grew_longest_ago_goes_first),
        cmocka_unit_test(a_working_set_that_fits_is_loaded_once),
        cmocka_unit_test(a_miss_says_why_and_loads_only_what_is_absent),
        cmocka_unit_test(what_two_calls_used_outlasts_a_stream_but_not_for_ever),
        cmocka_unit_test(a_freed_range_starts_afresh),
        cmocka_unit_test(what_is_not_worth_caching_goes_first_until_the_advice_is_withdrawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
