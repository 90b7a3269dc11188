#include "planner/budget/budget.h"
#include "planner/common/common.h"
#include "tests/unit/seeded.h"

enum { MOST = 8, ROUNDS = 5000 };

typedef uint64_t share_rule(uint64_t total_bytes, const struct sharer *sharers, size_t count);

static void the_poorest_are_filled_first(void **state)
{
    (void)state;
    struct sharer sharers[] = {{10, 0, UNBOUNDED}, {100, 20, 0}, {50, 0, UNBOUNDED}, {0, 0, 80}};
    assert_int_equal(share_by_level(1000, sharers, 1), 1000);
    assert_int_equal(share_by_level(1000, sharers, 2), 880);
    assert_int_equal(share_by_level(1000, sharers, 3), 440);
    assert_int_equal(share_by_level(1000, sharers, 4), 400);
    assert_int_equal(share_by_level(UNBOUNDED, sharers, 4), UNBOUNDED);
    sharers[2].elastic_bytes = 800; /* not yet given back */
    assert_int_equal(share_by_level(1000, sharers, 4), 30);
}

static void a_large_heap_still_gets_a_window(void **state)
{
    (void)state;
    const struct sharer sharers[] = {{600, 0, UNBOUNDED}, {0, 0, UNBOUNDED}};
    assert_int_equal(share_by_level(1000, sharers, 2), 600);
    assert_int_equal(share_with_window(1000, sharers, 2), 650);
}

/* As process `who` works it out for itself. */
static uint64_t share_of(share_rule *rule, uint64_t total, const struct sharer *sharers,
                         size_t count, size_t who)
{
    struct sharer rotated[MOST];
    for (size_t i = 0; i < count; i++)
        rotated[i] = sharers[(who + i) % count];
    return rule(total, rotated, count);
}

static size_t random_sharers(uint64_t *seed, uint64_t total, struct sharer *sharers)
{
    const size_t count = 2 + seeded_below(seed, MOST - 1);
    for (size_t i = 0; i < count; i++) {
        const uint64_t wants[] = {UNBOUNDED, 0, 1 + seeded_below(seed, total)};
        sharers[i] = (struct sharer){seeded_below(seed, total / count) >> seeded_below(seed, 4), 0,
                                     wants[i == 0 ? 0 : seeded_below(seed, 3)]};
    }
    return count;
}

static void shares_use_the_total_and_never_exceed_it(void **state)
{
    (void)state;
    uint64_t seed = 7;
    for (int round = 0; round < ROUNDS; round++) {
        share_rule *rule = round % 2 ? share_by_level : share_with_window;
        const uint64_t total = KIB + seeded_size(&seed, 62);
        struct sharer sharers[MOST];
        const size_t count = random_sharers(&seed, total, sharers);
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++) {
            const uint64_t share = share_of(rule, total, sharers, count, i);
            assert_true(share >= sharers[i].kept_bytes);
            sum += share;
        }
        assert_in_range(sum, total - count, total);
        assert_true(rule(total, sharers, count - 1) >= rule(total, sharers, count));
    }
}

/* The first starts with everything. They then take turns, in any order, to use their shares. */
static void turns_stay_within_the_total_and_settle_on_fair_shares(void **state)
{
    (void)state;
    uint64_t seed = 8;
    for (int round = 0; round < ROUNDS / 10; round++) {
        const uint64_t total = KIB + seeded_size(&seed, 44);
        struct sharer idle[MOST];
        struct sharer busy[MOST];
        const size_t count = random_sharers(&seed, total, idle);
        uint64_t unused = total;
        for (size_t i = 0; i < count; i++) {
            busy[i] = idle[i];
            unused -= idle[i].kept_bytes;
        }
        busy[0].elastic_bytes = unused;
        unused = 0;
        for (size_t turn = 0; turn < 4 * count; turn++) {
            const size_t who = turn < 2 * count ? seeded_below(&seed, count) : turn % count;
            const uint64_t share = share_of(share_with_window, total, busy, count, who);
            unused += busy[who].elastic_bytes;
            busy[who].elastic_bytes = share - busy[who].kept_bytes;
            assert_true(busy[who].elastic_bytes <= unused);
            unused -= busy[who].elastic_bytes;
        }
        for (size_t i = 0; i < count; i++)
            assert_int_equal(busy[i].kept_bytes + busy[i].elastic_bytes,
                             share_of(share_with_window, total, idle, count, i));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_poorest_are_filled_first),
        cmocka_unit_test(a_large_heap_still_gets_a_window),
        cmocka_unit_test(shares_use_the_total_and_never_exceed_it),
        cmocka_unit_test(turns_stay_within_the_total_and_settle_on_fair_shares),
    };
    return cmocka_run_group_tests_name("share", tests, NULL, NULL);
}
