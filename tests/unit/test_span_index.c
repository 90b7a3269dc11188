/* Finding the range that has an address. */
#include "tests/unit/seeded.h"
#include "tools/report/internal.h"

#include <stdlib.h>

static uint64_t item_at(struct span_index *index, uint64_t address)
{
    const struct indexed_span *span = span_index_find(index, address);
    return span ? span->item : 0;
}

static void the_nearest_span_is_found_before_and_after_sorting(void **state)
{
    (void)state;
    static const struct indexed_span spans[] = {
        {300, 310, 5}, {120, 130, 3}, {100, 200, 1}, {120, 130, 2}, {140, 150, 4}};
    static const uint64_t answers[][2] = {{99, 0},  {100, 1}, {120, 2}, {130, 1}, {149, 4},
                                          {199, 1}, {200, 0}, {309, 5}, {310, 0}};
    struct span_index index = {0};
    for (size_t i = 0; i < sizeof spans / sizeof *spans; i++)
        span_index_add(&index, spans[i]);
    for (int round = 0; round < 100; round++)
        for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
            assert_int_equal(item_at(&index, answers[i][0]), answers[i][1]);
    assert_non_null(index.reach);
    free(index.spans);
    free(index.reach);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_span_is_found_before_and_after_sorting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
