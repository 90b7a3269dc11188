/* Tiles for products on disk. */
#include "tests/unit/seeded.h"

#include "planner/tiles.h"

enum { ROUNDS = 1500 };

static struct operand_traits any_operand(uint64_t *seed, uint64_t bytes)
{
    struct operand_traits operand = {.span_bytes = bytes};
    operand.spilled = seeded_below(seed, 4) > 0;
    operand.transposed = seeded_below(seed, 2);
    return operand;
}

static struct product_shape any_shape(uint64_t *seed)
{
    struct product_shape shape = {.element_bytes = UINT64_C(4) << seeded_below(seed, 3)};
    shape.m = 1 + seeded_below(seed, UINT64_C(16) << seeded_below(seed, 13));
    shape.n = 1 + seeded_below(seed, UINT64_C(16) << seeded_below(seed, 13));
    shape.k = seeded_below(seed, UINT64_C(16) << seeded_below(seed, 13));
    shape.a = any_operand(seed, shape.m * shape.k * shape.element_bytes);
    shape.b = any_operand(seed, shape.k * shape.n * shape.element_bytes);
    shape.c = any_operand(seed, shape.m * shape.n * shape.element_bytes);
    shape.c.transposed = false;
    shape.c.spilled = shape.c.spilled || !(shape.a.spilled || shape.b.spilled);
    shape.reads_c = seeded_below(seed, 2);
    return shape;
}

static struct product_tiles plan(const struct product_shape *shape, uint64_t budget_bytes,
                                 uint64_t widest)
{
    return product_tiles_plan(shape, blas_cost_of(2, 2 * MIB), budget_bytes, widest);
}

static void a_plan_fits_any_budget_that_the_floor_fits(void **state)
{
    (void)state;
    for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
        const struct product_shape shape = any_shape(&seed);
        const uint64_t budget_bytes = 24 * MIB + seeded_size(&seed, 33);
        const struct product_tiles tiles = plan(&shape, budget_bytes, 0);
        assert_true(estimate_bytes(&tiles.estimate, tiles.columns) <= budget_bytes);
    }
}

static void tiles_keep_their_floor_and_their_bounds(void **state)
{
    (void)state;
    for (uint64_t seed = 2, round = 0; round < ROUNDS; round++) {
        const struct product_shape shape = any_shape(&seed);
        const struct product_tiles tiles = plan(&shape, seeded_size(&seed, 33), 0);
        assert_in_range(tiles.rows, min_u64(shape.m, TILE_FLOOR), shape.m);
        assert_in_range(tiles.depth, min_u64(shape.k, TILE_FLOOR), shape.k);
        /* Blocks are made even, but there are no more of them than at the floor. */
        assert_in_range(tiles.columns, even_part(shape.n, TILE_FLOOR), shape.n);
        assert_true(tiles.holds_a <= shape.a.spilled && tiles.holds_b <= shape.b.spilled);
    }
}

static void the_option_bounds_blocks_and_panels(void **state)
{
    (void)state;
    for (uint64_t seed = 3, round = 0; round < ROUNDS; round++) {
        const struct product_shape shape = any_shape(&seed);
        const uint64_t widest = 1 + seeded_size(&seed, 10);
        const struct product_tiles tiles = plan(&shape, seeded_size(&seed, 33), widest);
        assert_in_range(tiles.columns, 1, widest);
        assert_in_range(tiles.depth, shape.k > 0, widest);
    }
}

static uint64_t least_traffic_bytes(const struct product_shape *shape)
{
    return shape->a.spilled * shape->a.span_bytes + shape->b.spilled * shape->b.span_bytes +
           shape->c.spilled * shape->c.span_bytes * (1 + shape->reads_c);
}

/* Requests cost too, so a plan may move somewhat more bytes to make fewer of them. */
static void more_budget_never_moves_much_more(void **state)
{
    (void)state;
    for (uint64_t seed = 4, round = 0; round < ROUNDS / 10; round++) {
        const struct product_shape shape = any_shape(&seed);
        uint64_t least_bytes = UNBOUNDED;
        for (uint64_t budget_bytes = 24 * MIB; budget_bytes < 64 * GIB; budget_bytes *= 2) {
            const struct product_tiles tiles = plan(&shape, budget_bytes, 0);
            const uint64_t bytes = tiles.read_bytes + tiles.written_bytes;
            assert_true(bytes >= least_traffic_bytes(&shape));
            assert_int_equal(tiles.written_bytes, shape.c.spilled * shape.c.span_bytes);
            assert_true(bytes / 2 <= least_bytes);
            least_bytes = min_u64(least_bytes, bytes);
        }
    }
}

static void even_parts_are_the_fewest_and_the_smallest(void **state)
{
    (void)state;
    assert_int_equal(even_part(0, 5), 0);
    for (uint64_t total = 1; total < 200; total++) {
        for (uint64_t most = 1; most < 200; most++) {
            const uint64_t part = even_part(total, most);
            const uint64_t parts = divide_up(total, most);
            assert_true(part <= most && part * parts >= total && (part - 1) * parts < total);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_fits_any_budget_that_the_floor_fits),
        cmocka_unit_test(tiles_keep_their_floor_and_their_bounds),
        cmocka_unit_test(the_option_bounds_blocks_and_panels),
        cmocka_unit_test(more_budget_never_moves_much_more),
        cmocka_unit_test(even_parts_are_the_fewest_and_the_smallest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
