#include "planner/paging/paging.h"
#include "tests/unit/seeded.h"

enum { NEVER = 0, LONGEST_SECONDS = 300 };

/* What a job does in each second. */
struct habit {
    uint64_t computing_ms, disk_read_mib, paged_mib;
};

static int seconds_until_found(struct habit habit, uint64_t on_disk_mib)
{
    struct thrashing thrashing = {0};
    for (uint64_t second = 1; second <= LONGEST_SECONDS; second++) {
        const struct activity now = {.time_ns = second * SECOND_NS,
                                     .computing_ns = second * habit.computing_ms * MILLISECOND_NS,
                                     .disk_read_bytes = second * habit.disk_read_mib * MIB,
                                     .paged_bytes = second * habit.paged_mib * MIB};
        if (thrashing_observe(&thrashing, now, on_disk_mib * MIB))
            return (int)second;
    }
    return NEVER;
}

static void repeated_sweeps_and_scattered_reads_are_found_within_ten_seconds(void **state)
{
    (void)state;
    assert_int_equal(seconds_until_found((struct habit){100, 1000, 1000}, 200), 6);
    assert_int_equal(seconds_until_found((struct habit){100, 1000, 1000}, 4000), 8);
    assert_int_equal(seconds_until_found((struct habit){10, 20, 20}, 100000), 8);
}

static void a_job_that_computes_or_only_writes_or_reads_its_own_files_is_not(void **state)
{
    (void)state;
    assert_int_equal(seconds_until_found((struct habit){1900, 1000, 1000}, 200), NEVER);
    assert_int_equal(seconds_until_found((struct habit){100, 0, 1000}, 200), NEVER);
    assert_int_equal(seconds_until_found((struct habit){100, 1000, 0}, 200), NEVER);
    assert_int_equal(seconds_until_found((struct habit){100, 1000, 1}, 100000), NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeated_sweeps_and_scattered_reads_are_found_within_ten_seconds),
        cmocka_unit_test(a_job_that_computes_or_only_writes_or_reads_its_own_files_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
