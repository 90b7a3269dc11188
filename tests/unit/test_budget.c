#include "planner/blocking/blocking.h"
#include "tests/unit/seeded.h"

enum { ROUNDS = 20000 };

static struct budget_inputs with_headroom(uint64_t bytes)
{
    struct budget_inputs inputs = budget_no_inputs();
    inputs.system_available_bytes = bytes;
    return inputs;
}

static struct width_plan planned(const struct budget_inputs *inputs,
                                 const struct width_request *request)
{
    const struct budget budget = budget_plan(inputs);
    struct width_plan plan;
    assert_true(width_plan(&budget, request, &plan));
    return plan;
}

static void the_address_space_only_lowers_a_budget(void **state)
{
    (void)state;
    struct budget_inputs inputs = with_headroom(GIB);
    inputs.address_room_bytes = 2 * GIB;
    assert_int_equal(budget_plan(&inputs).selected_bytes, GIB - GIB / 8);
    inputs.address_room_bytes = 20 * MIB;
    assert_int_equal(budget_plan(&inputs).selected_bytes, 20 * MIB);
    assert_string_equal(constraint_name(budget_plan(&inputs).constraint), "address_space");
}

static void reserves_follow_the_table(void **state)
{
    (void)state;
    static const struct {
        enum guard_kind kind;
        uint64_t headroom, reserve;
    } cases[] = {
        {GUARD_BALANCED, 16 * GIB, 858993460},
        {GUARD_BALANCED, 8 * GIB, 536870912},
        {GUARD_BALANCED, GIB, 134217728},
        {GUARD_BALANCED, 15, 1},
        {GUARD_RELAXED, 16 * GIB, 429496730},
        {GUARD_RELAXED, 8 * GIB, 256 * MIB},
        {GUARD_RELAXED, GIB, 64 * MIB},
        {GUARD_STRICT, 16 * GIB, 1717986919},
        {GUARD_STRICT, 8 * GIB, GIB},
        {GUARD_STRICT, GIB, 256 * MIB},
        {GUARD_SIZE, GIB, 3 * GIB},
        {GUARD_OFF, GIB, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(budget_reserve((struct guard){cases[i].kind, 3 * GIB}, cases[i].headroom),
                         cases[i].reserve);
}

static void the_smallest_known_bound_is_the_headroom(void **state)
{
    (void)state;
    struct budget_inputs inputs = budget_no_inputs();
    inputs.held_bytes = GIB;
    inputs.promised_bytes = GIB;
    assert_int_equal(budget_plan(&inputs).selected_bytes, UNBOUNDED);
    assert_int_equal(budget_plan(&inputs).source, HEADROOM_UNKNOWN);
    inputs.system_available_bytes = 9 * GIB;
    assert_int_equal(budget_plan(&inputs).source, HEADROOM_SYSTEM);
    inputs.cgroup_available_bytes = 8 * GIB;
    assert_int_equal(budget_plan(&inputs).source, HEADROOM_CGROUP);
    inputs.limit_bytes = 8 * GIB;
    assert_int_equal(budget_plan(&inputs).source, HEADROOM_LIMIT);
    assert_int_equal(budget_plan(&inputs).headroom_bytes, 7 * GIB);
    inputs.job_available_bytes = 6 * GIB;
    inputs.leased_bytes = 2 * GIB;
    assert_string_equal(headroom_source_name(budget_plan(&inputs).source), "job_limit");
    assert_int_equal(budget_plan(&inputs).selected_bytes, 2560 * MIB);
}

static void a_limit_applies_when_rss_is_unknown(void **state)
{
    (void)state;
    struct budget_inputs inputs = budget_no_inputs();
    inputs.held_bytes = UNBOUNDED;
    inputs.limit_bytes = GIB;
    assert_int_equal(budget_plan(&inputs).headroom_bytes, GIB);
}

static void a_plan_keeps_its_evidence(void **state)
{
    (void)state;
    struct budget_inputs inputs = with_headroom(16 * GIB);
    inputs.promised_bytes = GIB;
    inputs.held_bytes = 2 * GIB;
    struct width_request request = {
        .estimate = {.fixed_bytes = 4 * MIB, .result_bytes_per_column = MIB},
        .columns_left = 100000};
    const struct width_plan plan = planned(&inputs, &request);
    assert_int_equal(plan.budget.selected_bytes, 15247133900);
    assert_int_equal(plan.columns, 14536);
    assert_int_equal(plan.workspace_bytes, 14540 * MIB);
    assert_int_equal(plan.process_peak_bytes, 14540 * MIB + 3 * GIB);
    assert_int_equal(plan.limited_by, CONSTRAINT_AUTOMATIC);

    inputs.workspace_cap_bytes = GIB;
    assert_int_equal(planned(&inputs, &request).limited_by, CONSTRAINT_WORKSPACE_CAP);
    request.block_columns = 9;
    assert_int_equal(planned(&inputs, &request).limited_by, CONSTRAINT_BLOCK_COLUMNS);
    request.profile_columns = 8;
    assert_int_equal(planned(&inputs, &request).limited_by, CONSTRAINT_PROFILE);
    request.earlier_columns = 7;
    assert_int_equal(planned(&inputs, &request).limited_by, CONSTRAINT_EARLIER_BLOCK);
    request.columns_left = 7;
    assert_int_equal(planned(&inputs, &request).limited_by, CONSTRAINT_COLUMNS_LEFT);

    struct width_plan none;
    request.columns_left = 0;
    assert_false(width_plan(&plan.budget, &request, &none));
}

static void a_later_block_borrows_from_the_reserve_but_never_past_a_cap(void **state)
{
    (void)state;
    struct budget_inputs inputs = budget_no_inputs();
    inputs.limit_bytes = 40 * MIB;
    const struct budget first = budget_plan(&inputs);
    assert_int_equal(budget_for_later_block(first).selected_bytes, first.selected_bytes + MIB);
    inputs.workspace_cap_bytes = first.selected_bytes + KIB;
    assert_int_equal(budget_for_later_block(budget_plan(&inputs)).selected_bytes,
                     inputs.workspace_cap_bytes);
    inputs.held_bytes = 39 * MIB;
    const struct budget cramped = budget_plan(&inputs);
    assert_true(budget_for_later_block(cramped).selected_bytes < cramped.headroom_bytes);
}

static void what_must_be_kept_takes_half_the_reserve_below_a_limit_that_kills(void **state)
{
    (void)state;
    struct budget_inputs inputs = budget_no_inputs();
    inputs.limit_bytes = 80 * MIB;
    assert_int_equal(budget_most_kept_bytes(budget_plan(&inputs)), 80 * MIB);
    inputs.cgroup_available_bytes = 80 * MIB;
    assert_int_equal(budget_most_kept_bytes(budget_plan(&inputs)), 75 * MIB);
    inputs.workspace_cap_bytes = 72 * MIB;
    assert_int_equal(budget_most_kept_bytes(budget_plan(&inputs)), 72 * MIB);
    inputs.address_room_bytes = 71 * MIB;
    assert_int_equal(budget_most_kept_bytes(budget_plan(&inputs)), 71 * MIB);
}

static void one_column_is_planned_with_its_shortfalls(void **state)
{
    (void)state;
    struct budget_inputs inputs = with_headroom(GIB);
    struct width_request request = {.estimate = {.result_bytes_per_column = 1000 * MIB},
                                    .columns_left = 1};
    assert_int_equal(planned(&inputs, &request).columns, 1);
    assert_int_equal(planned(&inputs, &request).policy_shortfall_bytes, 104 * MIB);
    assert_int_equal(planned(&inputs, &request).hard_shortfall_bytes, 0);
    request.estimate.fixed_bytes = 100 * MIB;
    assert_int_equal(planned(&inputs, &request).hard_shortfall_bytes, 76 * MIB);
    inputs.workspace_cap_bytes = 100 * MIB;
    assert_int_equal(planned(&inputs, &request).hard_shortfall_bytes, 1000 * MIB);
}

static void estimates_add_up_and_saturate(void **state)
{
    (void)state;
    struct estimate estimate = {1, 10, 100, 1000, 10000, 25000};
    assert_int_equal(estimate_bytes(&estimate, 2), 22221);
    assert_int_equal(estimate_bytes(&estimate, 3), 28331);
    assert_int_equal(estimate_bytes(&estimate, UINT64_MAX / 2), UINT64_MAX);
}

static uint64_t maybe(uint64_t *seed, unsigned bits, uint64_t unset)
{
    return seeded_below(seed, 3) == 0 ? seeded_size(seed, bits) : unset;
}

static struct width_plan random_plan(uint64_t *seed)
{
    const unsigned bits = seeded_below(seed, 8) == 0 ? 64 : 38;
    struct budget_inputs inputs = with_headroom(seeded_size(seed, bits));
    inputs.guard = (struct guard){seeded_below(seed, GUARD_OFF), seeded_size(seed, 30)};
    inputs.limit_bytes = maybe(seed, bits, UNBOUNDED);
    inputs.held_bytes = maybe(seed, 32, 0);
    inputs.promised_bytes = maybe(seed, bits, 0);
    inputs.workspace_cap_bytes = maybe(seed, bits, UNBOUNDED);
    struct width_request request = {.columns_left = max_u64(1, seeded_size(seed, bits))};
    request.estimate.fixed_bytes = seeded_size(seed, 24);
    request.estimate.result_bytes_per_column = seeded_size(seed, bits - 16);
    request.estimate.packing_bytes_per_column = maybe(seed, 16, 0);
    request.estimate.packing_cap_bytes = maybe(seed, 28, 0);
    return planned(&inputs, &request);
}

static void the_width_fits_and_one_more_would_not(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        const struct width_plan plan = random_plan(&seed);
        const uint64_t selected = plan.budget.selected_bytes;
        assert_in_range(plan.columns, 1, plan.request.columns_left);
        assert_int_equal(plan.policy_shortfall_bytes, sub_u64(plan.workspace_bytes, selected));
        assert_true(plan.workspace_bytes <= selected || plan.columns == 1);
        assert_true(plan.hard_shortfall_bytes <= plan.policy_shortfall_bytes);
        if (plan.columns < plan.request.columns_left)
            assert_true(estimate_bytes(&plan.request.estimate, plan.columns + 1) > selected);
    }
}

static void more_headroom_never_narrows_and_constraints_never_widen(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        const struct width_plan plan = random_plan(&seed);
        struct budget_inputs inputs = plan.budget.inputs;
        inputs.system_available_bytes =
            add_u64(inputs.system_available_bytes, seeded_size(&seed, 36));
        assert_true(planned(&inputs, &plan.request).columns >= plan.columns);

        inputs = plan.budget.inputs;
        inputs.workspace_cap_bytes = min_u64(inputs.workspace_cap_bytes, seeded_size(&seed, 40));
        assert_true(planned(&inputs, &plan.request).columns <= plan.columns);
        inputs = plan.budget.inputs;
        inputs.profile_workspace_bytes = seeded_size(&seed, 40);
        assert_true(planned(&inputs, &plan.request).columns <= plan.columns);

        static const enum guard_kind stricter[] = {GUARD_OFF, GUARD_RELAXED, GUARD_BALANCED,
                                                   GUARD_STRICT};
        uint64_t columns = plan.request.columns_left;
        for (size_t i = 0; i < 4; i++) {
            inputs.guard.kind = stricter[i];
            const uint64_t now = planned(&inputs, &plan.request).columns;
            assert_true(stricter[i] == GUARD_OFF ? now == columns : now <= columns);
            columns = now;
        }
    }
}

static void a_plan_replays_to_the_same_answer(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < ROUNDS; round++) {
        const struct width_plan plan = random_plan(&seed);
        const struct width_plan again = planned(&plan.budget.inputs, &plan.request);
        assert_int_equal(again.budget.selected_bytes, plan.budget.selected_bytes);
        assert_int_equal(again.columns, plan.columns);
        assert_int_equal(again.process_peak_bytes, plan.process_peak_bytes);
        assert_int_equal(again.limited_by, plan.limited_by);
    }
}

/* A pass asks again before each block, and gives the last width as the most for the next. */
static void blocks_follow_a_budget_that_shrinks_mid_call_and_never_widen(void **state)
{
    (void)state;
    unsigned narrowed = 0;
    unsigned held_back = 0;
    for (uint64_t seed = 4, round = 0; round < ROUNDS / 10; round++) {
        struct width_request request = {.columns_left = 1 + seeded_below(&seed, 4000)};
        request.estimate.fixed_bytes = seeded_size(&seed, 24);
        request.estimate.result_bytes_per_column = 64 * KIB + seeded_size(&seed, 22);
        struct budget_inputs inputs = with_headroom(2 * GIB);
        inputs.limit_bytes = GIB;
        while (request.columns_left > 0) {
            if (seeded_below(&seed, 4) == 0)
                inputs.system_available_bytes = seeded_below(&seed, 2 * GIB);
            if (seeded_below(&seed, 4) == 0)
                inputs.held_bytes = seeded_below(&seed, GIB);
            const struct width_plan plan = planned(&inputs, &request);
            const uint64_t budget_bytes = plan.budget.selected_bytes;
            const uint64_t most = request.earlier_columns
                                      ? min_u64(request.earlier_columns, request.columns_left)
                                      : request.columns_left;
            const bool more_fit =
                estimate_bytes(&request.estimate, plan.columns + 1) <= budget_bytes;
            assert_in_range(plan.columns, 1, most);
            assert_true(plan.workspace_bytes <= budget_bytes || plan.columns == 1);
            assert_true(plan.columns == most || !more_fit);
            narrowed += plan.columns < most && request.earlier_columns > 0;
            held_back += more_fit && plan.limited_by == CONSTRAINT_EARLIER_BLOCK;
            request.columns_left -= plan.columns;
            request.earlier_columns = plan.columns;
        }
    }
    assert_true(narrowed > 100 && held_back > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reserves_follow_the_table),
        cmocka_unit_test(the_address_space_only_lowers_a_budget),
        cmocka_unit_test(the_smallest_known_bound_is_the_headroom),
        cmocka_unit_test(a_limit_applies_when_rss_is_unknown),
        cmocka_unit_test(a_plan_keeps_its_evidence),
        cmocka_unit_test(a_later_block_borrows_from_the_reserve_but_never_past_a_cap),
        cmocka_unit_test(what_must_be_kept_takes_half_the_reserve_below_a_limit_that_kills),
        cmocka_unit_test(one_column_is_planned_with_its_shortfalls),
        cmocka_unit_test(estimates_add_up_and_saturate),
        cmocka_unit_test(the_width_fits_and_one_more_would_not),
        cmocka_unit_test(more_headroom_never_narrows_and_constraints_never_widen),
        cmocka_unit_test(a_plan_replays_to_the_same_answer),
        cmocka_unit_test(blocks_follow_a_budget_that_shrinks_mid_call_and_never_widen),
    };
    return cmocka_run_group_tests_name("budget", tests, NULL, NULL);
}
