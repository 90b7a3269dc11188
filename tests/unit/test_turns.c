#include "planner/paging/paging.h"
#include "tests/unit/seeded.h"

enum { MOST = 8 };

static struct queue_place place_of(size_t self, const struct contender *all, size_t count,
                                   uint64_t room_bytes)
{
    struct contender seen[MOST];
    struct keyed order[MOST];
    for (size_t i = 0; i < count; i++)
        seen[i] = all[(self + i) % count];
    return turns_place(room_bytes, seen, count, order);
}

static void as_many_run_as_fit_and_the_earliest_first(void **state)
{
    (void)state;
    const struct contender all[] = {
        {1, 5, 100 * MIB, 1, false}, {2, 9, 100 * MIB, 1, false}, {3, 5, 100 * MIB, 1, false}};
    const bool waits[][3] = {{true, false, true}, {false, false, true}, {false, false, false}};
    for (size_t fitting = 1; fitting <= 3; fitting++)
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(place_of(i, all, 3, fitting * 100 * MIB).must_wait,
                             waits[fitting - 1][i]);
    assert_false(place_of(1, all, 3, MIB).must_wait);
}

static void nobody_waits_if_all_together_do_more_than_one_could(void **state)
{
    (void)state;
    const struct contender all[] = {
        {1, 0, 100 * MIB, 6, false}, {2, 0, 100 * MIB, 6, false}, {3, 0, 100 * MIB, 6, false}};
    assert_false(place_of(2, all, 3, 100 * MIB).must_wait);
    assert_true(place_of(2, all, 3, 200 * MIB).must_wait);
}

struct process {
    struct turn_taker taker;
    struct turn_look look;
};

static enum turn_stage pass_a_second(struct process *process, uint64_t computing_ms,
                                     uint64_t used_bytes, struct queue_place place)
{
    process->look.time_ns += SECOND_NS;
    process->look.computing_ns += computing_ms * MILLISECOND_NS;
    process->look.returned_bytes += MIB;
    process->look.used_bytes = used_bytes;
    turns_follow(&process->taker, &process->look, &place);
    if (process->taker.last.time_ns != process->look.time_ns)
        turns_judge(&process->taker, &process->look, &place);
    return process->taker.stage;
}

static const struct queue_place alone = {0};
static const struct queue_place first = {
    .others_wait = true, .least_pace = 4, .turn_ns = 10 * SECOND_NS};

static struct process running(void)
{
    struct process process = {.look.is_busy = true};
    assert_int_equal(pass_a_second(&process, 100, UNBOUNDED, alone), TURN_CROWDED);
    assert_int_equal(pass_a_second(&process, 100, UNBOUNDED, first), TURN_RUNNING);
    return process;
}

static void only_one_that_mostly_waits_for_its_own_data_joins(void **state)
{
    (void)state;
    struct process process = {.look.is_busy = true};
    assert_int_equal(pass_a_second(&process, 900, UNBOUNDED, alone), TURN_CALM);
    process.look.returned_bytes -= MIB;
    assert_int_equal(pass_a_second(&process, 100, UNBOUNDED, alone), TURN_CALM);
    process.look.is_busy = false;
    assert_int_equal(pass_a_second(&process, 100, UNBOUNDED, alone), TURN_CALM);
}

static void a_turn_that_pays_lasts_its_time(void **state)
{
    (void)state;
    struct process process = running();
    for (int second = 0; second < 11; second++) {
        assert_int_equal(process.taker.queued_ns, SECOND_NS);
        assert_int_equal(pass_a_second(&process, 900, GIB, first), TURN_RUNNING);
    }
    assert_int_equal(process.taker.queued_ns, process.look.time_ns);
}

static void one_that_still_thrashes_leaves_and_stays_out(void **state)
{
    (void)state;
    struct process process = running();
    for (int second = 0; second < 2; second++)
        assert_int_equal(pass_a_second(&process, 100, MIB, first), TURN_RUNNING);
    for (int second = 0; second < 30; second++)
        assert_int_equal(pass_a_second(&process, 100, MIB, first), TURN_CALM);
    assert_int_equal(pass_a_second(&process, 100, MIB, first), TURN_CROWDED);
}

static void one_that_sleeps_or_spins_leaves_at_once(void **state)
{
    (void)state;
    struct process spinner = running();
    assert_int_equal(pass_a_second(&spinner, 1000, MIB, first), TURN_CALM);
    struct process sleeper = running();
    sleeper.look.is_busy = false;
    assert_int_equal(pass_a_second(&sleeper, 0, UNBOUNDED, first), TURN_CALM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_run_as_fit_and_the_earliest_first),
        cmocka_unit_test(nobody_waits_if_all_together_do_more_than_one_could),
        cmocka_unit_test(only_one_that_mostly_waits_for_its_own_data_joins),
        cmocka_unit_test(a_turn_that_pays_lasts_its_time),
        cmocka_unit_test(one_that_still_thrashes_leaves_and_stays_out),
        cmocka_unit_test(one_that_sleeps_or_spins_leaves_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
