#include "planner/common/common.h"
#include "planner/placement/placement.h"
#include "tests/unit/seeded.h"

static struct placement placed(enum guard_kind guard, uint64_t limit, uint64_t held,
                               uint64_t data_room, uint64_t request)
{
    struct budget_inputs inputs = budget_no_inputs();
    inputs.guard.kind = guard;
    inputs.limit_bytes = limit;
    inputs.held_bytes = held;
    inputs.workspace_cap_bytes = 1; /* which bounds blocks, and not the heap */
    const struct budget budget = budget_plan(&inputs);
    return placement_plan(&budget, data_room, request);
}

static bool fits(uint64_t limit, uint64_t held, uint64_t request)
{
    return placed(GUARD_BALANCED, limit, held, UNBOUNDED, request).fits_heap;
}

static void the_window_grows_with_the_limit(void **state)
{
    (void)state;
    static const uint64_t cases[][2] = {
        {256 * MIB, 64 * MIB}, {2 * GIB, 256 * MIB}, {16 * GIB, GIB}, {1024 * GIB, 4 * GIB}};
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(placed(GUARD_BALANCED, cases[i][0], 9 * MIB, UNBOUNDED, 1).window_bytes,
                         cases[i][1]);
}

static void the_heap_keeps_the_window_unless_it_is_waived(void **state)
{
    (void)state;
    assert_true(fits(256 * MIB, 0, 160 * MIB));
    assert_false(fits(256 * MIB, 0, 160 * MIB + 1));
    assert_true(
        placed(GUARD_BALANCED, 256 * MIB, 0, UNBOUNDED, 224 * MIB).fits_heap_without_window);
    assert_false(
        placed(GUARD_BALANCED, 256 * MIB, 0, UNBOUNDED, 225 * MIB).fits_heap_without_window);
    assert_true(fits(UNBOUNDED, GIB, UINT64_MAX - 1));
}

static void the_data_limit_bounds_the_heap_unless_the_guard_is_off(void **state)
{
    (void)state;
    assert_true(placed(GUARD_BALANCED, UNBOUNDED, 0, MIB, MIB).fits_heap);
    assert_false(placed(GUARD_BALANCED, UNBOUNDED, 0, MIB, MIB + 1).fits_heap);
    assert_false(placed(GUARD_BALANCED, GIB, 0, MIB, MIB + 1).fits_heap_without_window);
    assert_true(placed(GUARD_OFF, MIB, 0, MIB, GIB).fits_heap);
}

static void a_job_well_within_its_limit_never_spills(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int round = 0; round < 20000; round++) {
        const uint64_t limit = 16 * MIB + seeded_size(&seed, 44);
        const uint64_t peak = limit / 10 * (limit >= 4 * GIB ? 8 : 6);
        const uint64_t held = seeded_below(&seed, peak);
        assert_true(fits(limit, held, peak - held));
    }
}

static void the_limit_to_fit_is_just_enough(void **state)
{
    (void)state;
    uint64_t seed = 5;
    for (int round = 0; round < 2000; round++) {
        const uint64_t peak = MIB + seeded_size(&seed, 44);
        const uint64_t limit = placement_limit_to_fit((struct guard){GUARD_BALANCED, 0}, peak);
        const uint64_t held = seeded_below(&seed, peak);
        assert_true(fits(limit, held, peak - held));
        assert_false(fits(limit - 1, 0, peak));
    }
    assert_int_equal(placement_limit_to_fit((struct guard){GUARD_OFF, 0}, GIB), GIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_window_grows_with_the_limit),
        cmocka_unit_test(the_heap_keeps_the_window_unless_it_is_waived),
        cmocka_unit_test(the_data_limit_bounds_the_heap_unless_the_guard_is_off),
        cmocka_unit_test(a_job_well_within_its_limit_never_spills),
        cmocka_unit_test(the_limit_to_fit_is_just_enough),
    };
    return cmocka_run_group_tests_name("placement", tests, NULL, NULL);
}
