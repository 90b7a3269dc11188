/* Matrix views, against sets of elements. */
#include "shim/blas/matrix/matrix.h"
#include "tests/unit/seeded.h"

#include <string.h>

enum { ELEMENT_BYTES = 4, SPACE_BYTES = 1024 };

static char space[SPACE_BYTES];

static struct view any_view(uint64_t *seed, int64_t leading, uint64_t alignment)
{
    struct view view = {.leading = leading, .element_bytes = ELEMENT_BYTES};
    view.base = space + round_down(seeded_below(seed, 200), alignment);
    view.rows = (int64_t)seeded_below(seed, (uint64_t)leading + 1);
    view.columns = (int64_t)seeded_below(seed, 7);
    return view;
}

static bool has_byte(struct view view, const char *byte)
{
    const int64_t element = (byte - view.base) / ELEMENT_BYTES;
    return byte >= view.base && element % view.leading < view.rows &&
           element / view.leading < view.columns;
}

static bool share_a_byte(struct view a, struct view b)
{
    for (const char *byte = space; byte < space + SPACE_BYTES / 2; byte++)
        if (has_byte(a, byte) && has_byte(b, byte))
            return true;
    return false;
}

static void overlap_is_exact_on_one_grid(void **state)
{
    (void)state;
    for (uint64_t seed = 1, round = 0; round < 30000; round++) {
        const int64_t leading = 1 + (int64_t)seeded_below(&seed, 9);
        const struct view a = any_view(&seed, leading, ELEMENT_BYTES);
        const struct view b = any_view(&seed, leading, ELEMENT_BYTES);
        assert_int_equal(view_overlaps(a, b), share_a_byte(a, b));
    }
}

static void no_overlap_is_missed_on_different_grids(void **state)
{
    (void)state;
    for (uint64_t seed = 2, round = 0; round < 30000; round++) {
        const struct view a = any_view(&seed, 1 + (int64_t)seeded_below(&seed, 9), 2);
        const struct view b = any_view(&seed, 1 + (int64_t)seeded_below(&seed, 9), 2);
        const bool apart =
            a.base + view_span_bytes(a) <= b.base || b.base + view_span_bytes(b) <= a.base;
        assert_true(view_overlaps(a, b) ? !apart : !share_a_byte(a, b));
    }
}

static void the_span_ends_at_the_last_element(void **state)
{
    (void)state;
    for (uint64_t seed = 3, round = 0; round < 2000; round++) {
        const struct view view = any_view(&seed, 1 + (int64_t)seeded_below(&seed, 9), 1);
        uint64_t expected_bytes = 0;
        for (const char *byte = view.base; byte < space + SPACE_BYTES; byte++)
            expected_bytes =
                has_byte(view, byte) ? (uint64_t)(byte + 1 - view.base) : expected_bytes;
        assert_int_equal(view_span_bytes(view), expected_bytes);
    }
    const struct view vast = {space, INT64_MAX, INT64_MAX, INT64_MAX, 16, false};
    assert_int_equal(view_span_bytes(vast), UINT64_MAX);
}

static void a_copy_leaves_the_padding_alone(void **state)
{
    (void)state;
    char source[SPACE_BYTES];
    memset(source, 1, sizeof source);
    for (uint64_t seed = 4, round = 0; round < 2000; round++) {
        const struct view to = any_view(&seed, 1 + (int64_t)seeded_below(&seed, 9), 1);
        memset(space, 0, sizeof space);
        view_copy(to, (struct view){source, to.rows, to.columns, 11, ELEMENT_BYTES, false});
        for (const char *byte = space; byte < space + SPACE_BYTES; byte++)
            assert_int_equal(*byte, has_byte(to, byte));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(overlap_is_exact_on_one_grid),
                                       cmocka_unit_test(no_overlap_is_missed_on_different_grids),
                                       cmocka_unit_test(the_span_ends_at_the_last_element),
                                       cmocka_unit_test(a_copy_leaves_the_padding_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
