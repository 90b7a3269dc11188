#include "planner/placement/placement.h"
#include "tests/unit/seeded.h"

static size_t chosen_of(const struct disk_offer *offers, uint64_t request)
{
    size_t chosen = SIZE_MAX;
    assert_true(disk_offer_choose(offers, 5, request, &chosen));
    return chosen;
}

static void disks_are_chosen_by_bandwidth_capacity_and_order(void **state)
{
    (void)state;
    const struct disk_offer offers[] = {{false, 99, 99, 99},
                                        {true, 10, 99, 0},
                                        {true, 40, 50, 7},
                                        {true, 30, 60, 7},
                                        {true, 20, 20, 9}};
    assert_int_equal(chosen_of(offers, 10), 1); /* one with room is not measured */
    assert_int_equal(chosen_of(offers, 20), 4);
    assert_int_equal(chosen_of(offers, 30), 3);
    assert_int_equal(chosen_of(offers, 40), 2);
    const struct disk_offer twins[] = {offers[0], offers[0], offers[2], offers[2], offers[2]};
    assert_int_equal(chosen_of(twins, 1), 2);

    size_t chosen = 0;
    assert_false(disk_offer_choose(offers, 5, 41, &chosen));
    assert_false(disk_offer_choose(offers, 1, 0, &chosen));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(disks_are_chosen_by_bandwidth_capacity_and_order),
    };
    return cmocka_run_group_tests_name("disk_choice", tests, NULL, NULL);
}
