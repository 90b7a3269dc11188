/* The band of a strided walk, against a count of the pages that its entries lie in. */
#include "planner/pools/pools.h"
#include "tests/unit/seeded.h"

enum { PAGE = 4096 };

static void the_band_is_the_pages_of_each_rows_stretch(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 200; trial++) {
        const struct strided_entries entries = {CHUNK_BYTES + 8 * seeded_below(&random, 9000),
                                                1 + seeded_below(&random, 300),
                                                8 * (100 + seeded_below(&random, 5000)), 8};
        const uint64_t stretch_bytes = 8 * (1 + seeded_below(&random, entries.stride_bytes / 8));
        const uint64_t chunk = CHUNK_BYTES * (1 + seeded_below(&random, 3));
        struct page_set counted = {{0}};
        for (uint64_t row = 0; row < entries.count; row++) {
            const uint64_t start = entries.first + row * entries.stride_bytes;
            for (uint64_t at = start; at < start + stretch_bytes; at += entries.entry_bytes)
                if (at - chunk < CHUNK_BYTES)
                    page_set_add(&counted, (int)((at - chunk) / PAGE));
        }
        const struct page_set found = band_pages(&entries, stretch_bytes, chunk, PAGE);
        assert_memory_equal(&found, &counted, sizeof found);
    }
}

static struct band_plan plan_in(uint64_t window_bytes)
{
    const struct strided_entries entries = {CHUNK_BYTES, 25600, 4 * (uint64_t)PAGE, 8};
    return band_plan(&entries, &(struct window){.spill_bytes = window_bytes}, PAGE);
}

/* The matrix takes 400 MiB, and a page of each row takes 100. */
static void there_is_a_band_only_if_it_is_needed_and_fits(void **state)
{
    (void)state;
    assert_int_equal(plan_in(400 * MIB).stretch_bytes + plan_in(400 * MIB).shortfall_bytes, 0);
    const struct band_plan plan = plan_in(200 * MIB);
    assert_in_range(25600 * (plan.stretch_bytes + PAGE) + plan.passing_bytes, 199 * MIB, 200 * MIB);
    const struct band_plan cramped = plan_in(90 * MIB);
    assert_int_equal(cramped.stretch_bytes, 0);
    assert_true(plan_in(90 * MIB + cramped.shortfall_bytes * 5 / 4).stretch_bytes > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_band_is_the_pages_of_each_rows_stretch),
        cmocka_unit_test(there_is_a_band_only_if_it_is_needed_and_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
