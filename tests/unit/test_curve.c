#include "planner/paging/paging.h"
#include "shim/record/summary/summary.h"
#include "tests/unit/seeded.h"

/* A period in which 100 MiB come back from that far away, for 1 GiB of traffic and this wait. */
static void add_returns(struct curve *curve, uint64_t distance_bytes, uint64_t waited_ns)
{
    static struct refaults refaults;
    refaults.evicted_bytes = 10 * GIB;
    refaults.swap_absent_bytes = GIB;
    refaults_note_return(&refaults, 10 * GIB - distance_bytes, 100 * MIB);
    const struct curve_part cost = {GIB, waited_ns};
    assert_int_equal(curve_add(curve, &refaults, 100 * MIB, &cost), 100 * MIB);
}

static uint64_t traffic_with(const struct curve *curve, uint64_t more_bytes)
{
    return curve_cost_with(curve, more_bytes, 100 * GIB, false).disk_bytes;
}

static void a_cost_ends_once_the_added_memory_covers_its_distance(void **state)
{
    (void)state;
    static struct curve curve;
    add_returns(&curve, 64 * MIB, SECOND_NS);
    add_returns(&curve, 5 * GIB, SECOND_NS); /* only 1 GiB is away */
    assert_int_equal(traffic_with(&curve, 0), 2 * GIB);
    assert_true(traffic_with(&curve, 63 * MIB) > GIB + GIB / 4);
    assert_true(traffic_with(&curve, 64 * MIB) <= GIB);
    assert_true(traffic_with(&curve, GIB - MIB) >= GIB / 2);
    assert_int_equal(traffic_with(&curve, GIB), 0);
}

static void what_came_back_sooner_takes_no_room(void **state)
{
    (void)state;
    static struct curve curve;
    add_returns(&curve, 4 * MIB, 0);
    add_returns(&curve, 512 * MIB, 0);
    curve.evicted_bytes = 200 * MIB;
    assert_true(curve_cost_with(&curve, 250 * MIB, GIB, true).disk_bytes > 0);
    assert_int_equal(curve_cost_with(&curve, 260 * MIB, GIB, true).disk_bytes, 0);
    assert_true(traffic_with(&curve, 380 * MIB) > 0);
    assert_int_equal(traffic_with(&curve, 390 * MIB), 0);
}

static void a_wait_with_no_paging_is_the_programs_own(void **state)
{
    (void)state;
    static struct curve curve;
    static struct refaults refaults;
    curve_add(&curve, &refaults, 0, &(struct curve_part){GIB, SECOND_NS});
    assert_int_equal(curve_cost_with(&curve, 0, GIB, false).waited_ns, 0);
}

static struct record_base base;

static void start_under_256_mib(void)
{
    memset(&base, 0, sizeof base);
    memset(&base.limits, 0xff, offsetof(struct stored_limits, changed_ns));
    base.limits.option_bytes = base.peak_rss_bytes = 256 * MIB;
}

/* It takes 10 s in memory. */
static uint64_t good_limit_mib(uint64_t near_ns, uint64_t far_ns, bool has_finished)
{
    start_under_256_mib();
    base.start.flags = has_finished ? RECORD_FINISHED : 0;
    base.latest.time_ns = 10 * SECOND_NS + near_ns + far_ns;
    add_returns(&base.curve, 112 * MIB, near_ns);
    add_returns(&base.curve, 896 * MIB, far_ns);
    struct limit_curve curve;
    assert_true(limit_curve_of(&curve, &base, 2 * GIB));
    assert_int_equal(curve.in_memory_ns, 10 * SECOND_NS);
    const uint64_t bytes = limit_curve_good_bytes(&curve);
    base.limits.changed_ns = 1;
    assert_false(limit_curve_of(&curve, &base, 2 * GIB));
    return divide_up(bytes - KIB, MIB);
}

static void the_good_limit_leaves_a_wait_of_three_tenths(void **state)
{
    (void)state;
    assert_int_equal(good_limit_mib(SECOND_NS, SECOND_NS, true), 256);
    assert_int_equal(good_limit_mib(50 * SECOND_NS, 2 * SECOND_NS, true), 256 + 128);
    assert_in_range(good_limit_mib(50 * SECOND_NS, 20 * SECOND_NS, true), 256 + 1000, 256 + 1024);
    assert_in_range(good_limit_mib(50 * SECOND_NS, 20 * SECOND_NS, false), 1000, 1200);
}

/* It fills its memory, and then reads back from disk, if it has samples. */
static uint64_t first_limit_mib(uint64_t filling_mib, uint64_t reading_mib, uint32_t sample_count)
{
    start_under_256_mib();
    base.peak_rss_bytes = base.samples[0].rss_bytes = filling_mib * MIB;
    for (base.sample_count = 0; base.sample_count < sample_count; base.sample_count++)
        base.samples[base.sample_count + 1] = (struct stored_sample){
            .rss_bytes = reading_mib * MIB, .read_bytes = (base.sample_count + 1) * GIB};
    add_returns(&base.curve, 112 * MIB, SECOND_NS);
    struct limit_curve curve;
    assert_true(limit_curve_of(&curve, &base, 2 * GIB));
    return curve.least_limit_bytes / MIB;
}

static void the_curve_starts_at_what_the_process_had_while_it_paged(void **state)
{
    (void)state;
    assert_int_equal(first_limit_mib(250, 150, 4), 256);
    assert_int_equal(first_limit_mib(500, 250, 4), 256); /* it passed its limit for a moment */
    assert_int_equal(first_limit_mib(500, 400, 4), 400); /* it never kept to it */
    assert_int_equal(first_limit_mib(500, 0, 0), 500);
    assert_int_equal(first_limit_mib(128, 100, 4), 128); /* it had a share of it */
}

/* One of two equal processes. It had 64 MiB, and would spill nothing with 192. */
static uint64_t job_limit_mib(uint64_t option_bytes, uint64_t job_mib, uint64_t limit_mib)
{
    start_under_256_mib();
    base.limits.option_bytes = option_bytes;
    base.limits.job_bytes = job_mib * MIB;
    base.peak_rss_bytes = 64 * MIB;
    base.own_fullest.wanted_bytes = base.job_fullest.largest_wanted_bytes = 160 * MIB;
    base.job_fullest.wanted_bytes = 320 * MIB;
    add_returns(&base.curve, 64 * MIB, SECOND_NS);
    struct limit_curve curve;
    assert_true(limit_curve_of(&curve, &base, 192 * MIB));
    return limit_curve_job_bytes(&curve, &base, limit_mib * MIB) / MIB;
}

static void more_for_a_process_is_more_than_its_job_had(void **state)
{
    (void)state;
    assert_int_equal(job_limit_mib(UNBOUNDED, 192, 64), 192);
    assert_int_equal(job_limit_mib(UNBOUNDED, 192, 80), 216);
    assert_int_equal(job_limit_mib(UNBOUNDED, 192, 192), 384);
    assert_int_equal(job_limit_mib(UNBOUNDED, 96, 80), 160); /* the job was over its limit */
    assert_int_equal(job_limit_mib(64 * MIB, 192, 80), 160); /* its own limit held it back */
    assert_int_equal(job_limit_mib(UNBOUNDED, 1024, 80), 160);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cost_ends_once_the_added_memory_covers_its_distance),
        cmocka_unit_test(what_came_back_sooner_takes_no_room),
        cmocka_unit_test(a_wait_with_no_paging_is_the_programs_own),
        cmocka_unit_test(the_good_limit_leaves_a_wait_of_three_tenths),
        cmocka_unit_test(the_curve_starts_at_what_the_process_had_while_it_paged),
        cmocka_unit_test(more_for_a_process_is_more_than_its_job_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
