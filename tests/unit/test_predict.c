/* The time of a call on a machine. */
#include "planner/blocking/blocking.h"
#include "tests/unit/seeded.h"

static const struct machine disk = {.read_bytes_per_second = 100e6,
                                    .write_bytes_per_second = 50e6,
                                    .request_seconds = 10e-6,
                                    .flops_per_second = 10e9};

static void an_override_replaces_only_what_it_knows(void **state)
{
    (void)state;
    const struct machine all = machine_override(machine_default(), disk);
    assert_memory_equal(&all, &disk, sizeof disk);
    const struct machine none = machine_override(disk, (struct machine){0});
    assert_memory_equal(&none, &disk, sizeof disk);
}

static void awaited_transfers_add_their_own_time(void **state)
{
    (void)state;
    const struct traffic traffic = {.read_bytes = 300000000, .written_bytes = 100000000};
    const struct disk_work work = {.traffic = traffic, .awaited = traffic};
    assert_float_equal(predict_seconds(&disk, &work, 7), 7 + 3 + 2, 1e-6);
}

static void a_slow_request_is_mostly_hidden_by_long_arithmetic(void **state)
{
    (void)state;
    const struct disk_work work = {.requests = 100000};
    assert_float_equal(predict_seconds(&disk, &work, 1000), 1001, 1e-3);
    const struct machine seeking =
        machine_override(disk, (struct machine){.request_seconds = 1e-3});
    assert_true(predict_seconds(&seeking, &work, 1) >= 99);
    assert_true(predict_seconds(&seeking, &work, 1000) < 1050);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_override_replaces_only_what_it_knows),
        cmocka_unit_test(awaited_transfers_add_their_own_time),
        cmocka_unit_test(a_slow_request_is_mostly_hidden_by_long_arithmetic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
