/* Tiles for products on disk, and panels for factors. */
#include "shim/loader/loader.h"
#include "tests/unit/seeded.h"

#include <math.h>

enum { ROUNDS = 1500, LARGE_ROUNDS = 500 };

static struct blas_cost usual_cost(void)
{
    const struct blas_identity blas = blas_usual_identity(2);
    return blas_cost_of(blas_packing_of(&blas), blas.threads, 2 * MIB, UNBOUNDED);
}

static struct operand_traits any_operand(uint64_t *seed, uint64_t bytes)
{
    struct operand_traits operand = {.span_bytes = bytes};
    operand.spilled = seeded_below(seed, 4) > 0;
    operand.transposed = seeded_below(seed, 2);
    return operand;
}

static struct product_shape any_shape(uint64_t *seed)
{
    struct product_shape shape = {.type = ELEMENT_TYPES[seeded_below(seed, 4)]};
    shape.m = 1 + seeded_below(seed, UINT64_C(16) << seeded_below(seed, 13));
    shape.n = 1 + seeded_below(seed, UINT64_C(16) << seeded_below(seed, 13));
    shape.k = seeded_below(seed, UINT64_C(16) << seeded_below(seed, 13));
    shape.a = any_operand(seed, shape.m * shape.k * type_bytes(shape.type));
    shape.b = any_operand(seed, shape.k * shape.n * type_bytes(shape.type));
    shape.c = any_operand(seed, shape.m * shape.n * type_bytes(shape.type));
    shape.c.transposed = false;
    shape.c.spilled = shape.c.spilled || !(shape.a.spilled || shape.b.spilled);
    shape.reads_c = seeded_below(seed, 2);
    return shape;
}

static struct product_tiles plan_on(struct machine machine, const struct product_shape *shape,
                                    uint64_t budget_bytes, uint64_t widest)
{
    return product_tiles_plan(shape, usual_cost(), &machine, budget_bytes, widest);
}

static struct product_tiles plan(const struct product_shape *shape, uint64_t budget_bytes,
                                 uint64_t widest)
{
    return plan_on(machine_default(), shape, budget_bytes, widest);
}

/* Each speed is anything that a profile may hold, however unlikely. */
static struct machine any_machine(uint64_t *seed)
{
    struct machine machine;
    machine.read_bytes_per_second = (double)(1 + seeded_size(seed, 53));
    machine.write_bytes_per_second = (double)(1 + seeded_size(seed, 53));
    machine.request_seconds = (double)(1 + seeded_size(seed, 53)) / 1e9;
    machine.flops_per_second = (double)(1 + seeded_size(seed, 53));
    return machine;
}

static void a_plan_fits_any_budget_that_the_floor_fits(void **state)
{
    (void)state;
    for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
        const struct product_shape shape = any_shape(&seed);
        const uint64_t budget_bytes = 24 * MIB + seeded_size(&seed, 33);
        const struct product_tiles tiles = plan_on(any_machine(&seed), &shape, budget_bytes, 0);
        assert_true(estimate_bytes(&tiles.estimate, tiles.columns) <= budget_bytes);
    }
}

static void tiles_keep_their_floor_and_their_bounds(void **state)
{
    (void)state;
    for (uint64_t seed = 2, round = 0; round < ROUNDS; round++) {
        const struct product_shape shape = any_shape(&seed);
        const struct machine machine = any_machine(&seed);
        const struct product_tiles tiles = plan_on(machine, &shape, seeded_size(&seed, 33), 0);
        assert_in_range(tiles.rows, min_u64(shape.m, TILE_FLOOR), shape.m);
        assert_in_range(tiles.depth, even_part(shape.k, TILE_FLOOR), shape.k);
        /* Blocks are made even, but there are no more of them than at the floor. */
        assert_in_range(tiles.columns, even_part(shape.n, TILE_FLOOR), shape.n);
        assert_true(tiles.pins_a <= shape.a.spilled && tiles.pins_b <= shape.b.spilled);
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

static struct product_shape spilled_shape(uint64_t *seed, uint64_t m, uint64_t n, uint64_t k)
{
    struct product_shape shape = {.m = m, .n = n, .k = k, .type = 'd'};
    shape.a = (struct operand_traits){true, seeded_below(seed, 2), 8 * m * k};
    shape.b = (struct operand_traits){true, seeded_below(seed, 2), 8 * k * n};
    shape.c = (struct operand_traits){true, false, 8 * m * n};
    return shape;
}

struct large_product {
    struct product_shape shape;
    uint64_t budget_bytes;
    struct product_tiles tiles;
};

/* In any layout, with three spilled matrices of which none fits the budget. */
static struct large_product any_large_product(uint64_t *seed)
{
    struct large_product product = {.budget_bytes = 192 * MIB + seeded_below(seed, 160 * MIB)};
    const uint64_t m = 7000 + seeded_below(seed, 20000);
    const uint64_t n = 7000 + seeded_below(seed, 20000);
    const uint64_t k = 7000 + seeded_below(seed, 20000);
    product.shape = spilled_shape(seed, m, n, k);
    product.tiles = plan(&product.shape, product.budget_bytes, 0);
    return product;
}

static void every_layout_is_moved_in_long_pieces(void **state)
{
    (void)state;
    for (uint64_t seed = 6, round = 0; round < LARGE_ROUNDS; round++) {
        const struct product_tiles tiles = any_large_product(&seed).tiles;
        assert_true(tiles.requests * 8 * KIB <= tiles.read_bytes + tiles.written_bytes);
    }
}

/* With room for S elements, no schedule reads much under 2 m n k / sqrt(S) of them. */
static void every_layout_reads_little_more_than_any_schedule_must(void **state)
{
    (void)state;
    double mean_ratio = 0;
    for (uint64_t seed = 7, round = 0; round < LARGE_ROUNDS; round++) {
        const struct large_product product = any_large_product(&seed);
        const struct product_shape *shape = &product.shape;
        const double least_bytes = 8 * 2 * (double)(shape->m * shape->n * shape->k) /
                                   sqrt((double)product.budget_bytes / 8);
        const double ratio = (double)product.tiles.read_bytes / least_bytes;
        assert_true(ratio <= 4);
        mean_ratio += ratio / LARGE_ROUNDS;
    }
    assert_true(mean_ratio <= 2);
}

/* A split through a column of C falls inside a page, which is then written twice. */
static void splits_rewrite_little_of_c(void **state)
{
    (void)state;
    double mean_share = 0;
    for (uint64_t seed = 8, round = 0; round < LARGE_ROUNDS; round++) {
        const struct large_product product = any_large_product(&seed);
        const uint64_t splits = divide_up(product.shape.m, product.tiles.rows) - 1;
        const double share = (double)(splits * 4 * KIB) / (double)(product.shape.m * 8);
        assert_true(share <= 0.3);
        mean_share += share / LARGE_ROUNDS;
    }
    assert_true(mean_share <= 0.1);
}

/* An operand is sliced by depth to leave room for the other, whose columns run along the depth. */
static void slices_never_split_the_columns_of_an_operand_that_needs_deep_panels(void **state)
{
    (void)state;
    unsigned chosen[SLICING_B_BY_COLUMNS + 1] = {0};
    for (uint64_t seed = 9, round = 0; round < LARGE_ROUNDS; round++) {
        const struct large_product product = any_large_product(&seed);
        const enum slicing slicing = product.tiles.slicing;
        const bool a_runs_along_depth = product.shape.a.transposed;
        const bool b_runs_along_depth = !product.shape.b.transposed;
        if (slicing == SLICING_A_BY_DEPTH)
            assert_true(b_runs_along_depth && !a_runs_along_depth);
        if (slicing == SLICING_B_BY_DEPTH)
            assert_true(a_runs_along_depth && !b_runs_along_depth);
        chosen[slicing]++;
    }
    assert_true(chosen[SLICING_A_BY_DEPTH] && chosen[SLICING_B_BY_DEPTH] &&
                chosen[SLICING_B_BY_COLUMNS]);
}

/* With a small C, the work on one slice would end long before the next deep panel had loaded. */
static void slices_too_short_to_hide_a_panel_are_not_chosen(void **state)
{
    (void)state;
    for (uint64_t seed = 10, round = 0; round < LARGE_ROUNDS; round++) {
        const uint64_t m = TILE_FLOOR + seeded_below(&seed, 257);
        const uint64_t n = TILE_FLOOR + seeded_below(&seed, 257);
        const uint64_t k = 100000 + seeded_below(&seed, 1000000);
        const struct product_shape shape = spilled_shape(&seed, m, n, k);
        const struct product_tiles tiles =
            plan(&shape, 64 * MIB + seeded_below(&seed, 140 * MIB), 0);
        assert_int_equal(tiles.slicing, SLICING_NONE);
    }
}

static struct product_tiles plan_again(const struct large_product *product, struct machine changes)
{
    return plan_on(machine_override(machine_default(), changes), &product->shape,
                   product->budget_bytes, 0);
}

static void a_slow_disk_gets_tiles_that_move_fewer_bytes(void **state)
{
    (void)state;
    const struct machine slow = {.read_bytes_per_second = 50e6, .write_bytes_per_second = 50e6};
    double mean_ratio = 0;
    for (uint64_t seed = 11, round = 0; round < LARGE_ROUNDS; round++) {
        const struct large_product product = any_large_product(&seed);
        const double ratio =
            (double)plan_again(&product, slow).read_bytes / (double)product.tiles.read_bytes;
        assert_true(ratio <= 1.01);
        mean_ratio += ratio / LARGE_ROUNDS;
    }
    assert_true(mean_ratio <= 0.9);
}

/* With next to no arithmetic to hide a transfer behind, no room is worth giving up for that. */
static void a_disk_that_takes_all_the_time_gets_the_least_traffic(void **state)
{
    (void)state;
    const struct machine crawling =
        machine_override(machine_default(), (struct machine){.read_bytes_per_second = 1e3,
                                                             .write_bytes_per_second = 1e3});
    for (uint64_t seed = 16, round = 0; round < ROUNDS; round++) {
        const struct product_shape shape = any_shape(&seed);
        const uint64_t budget_bytes = 16 * MIB + seeded_size(&seed, 28);
        const uint64_t usual_bytes = plan(&shape, budget_bytes, 0).read_bytes;
        assert_true(plan_on(crawling, &shape, budget_bytes, 0).read_bytes <=
                    usual_bytes + usual_bytes / 100);
    }
}

static void slow_requests_get_tiles_that_make_fewer_of_them(void **state)
{
    (void)state;
    double requests = 0;
    double usual_requests = 0;
    for (uint64_t seed = 12, round = 0; round < LARGE_ROUNDS; round++) {
        const struct large_product product = any_large_product(&seed);
        requests +=
            (double)plan_again(&product, (struct machine){.request_seconds = 5e-3}).requests;
        usual_requests += (double)product.tiles.requests;
    }
    assert_true(requests <= 0.9 * usual_requests);
}

static void slow_writes_get_tiles_that_wait_for_fewer_of_them(void **state)
{
    (void)state;
    const struct machine slow = {.write_bytes_per_second = 20e6};
    double mean_ratio = 0;
    for (uint64_t seed = 13, round = 0; round < LARGE_ROUNDS; round++) {
        const struct large_product product = any_large_product(&seed);
        const double ratio = (double)plan_again(&product, slow).awaited_written_bytes /
                             (double)product.tiles.awaited_written_bytes;
        assert_true(ratio <= 1);
        mean_ratio += ratio / LARGE_ROUNDS;
    }
    assert_true(mean_ratio <= 0.5);
}

/* No part of the cost is in any unit but the machine's seconds. */
static void a_machine_that_is_slower_in_everything_gets_the_same_tiles(void **state)
{
    (void)state;
    const struct machine usual = machine_default();
    const struct machine slower = {usual.read_bytes_per_second / 64,
                                   usual.write_bytes_per_second / 64, usual.request_seconds * 64,
                                   usual.flops_per_second / 64};
    for (uint64_t seed = 14, round = 0; round < LARGE_ROUNDS; round++) {
        const struct large_product product = any_large_product(&seed);
        const struct product_tiles tiles = plan_again(&product, slower);
        assert_int_equal(tiles.rows, product.tiles.rows);
        assert_int_equal(tiles.columns, product.tiles.columns);
        assert_int_equal(tiles.depth, product.tiles.depth);
        assert_int_equal(tiles.slice, product.tiles.slice);
    }
}

static void padded_columns_keep_their_place_in_a_unit_and_share_none(void **state)
{
    (void)state;
    for (uint64_t seed = 5, round = 0; round < ROUNDS; round++) {
        const enum padding_unit unit = round % 2 ? PADDING_TO_READ : PADDING_TO_WRITE;
        const uint64_t column_bytes = 64 * KIB + seeded_size(&seed, 24);
        const uint64_t stride_bytes = column_bytes + seeded_size(&seed, 24);
        const uint64_t padded = padded_stride_bytes(column_bytes, stride_bytes, unit);
        assert_int_equal(padded % unit, stride_bytes % unit);
        assert_in_range(padded, column_bytes + unit, padded_bytes(column_bytes, unit));
    }
}

static uint64_t blocks_with(const struct column_blocks *blocks, uint64_t panel_bytes,
                            uint64_t budget_bytes)
{
    const struct budget budget = budget_of_bytes(budget_bytes);
    const struct width_request request = {.estimate = column_blocks_estimate(blocks, panel_bytes),
                                          .columns_left = blocks->columns};
    struct width_plan made;
    assert_true(width_plan(&budget, &request, &made));
    return divide_up(blocks->columns, made.columns);
}

static void panels_give_way_only_to_save_a_block(void **state)
{
    (void)state;
    unsigned saved = 0;
    for (uint64_t seed = 15, round = 0; round < ROUNDS; round++) {
        const uint64_t order = 5000 + seeded_below(&seed, 50000);
        const struct column_blocks blocks = {.blas = usual_cost(),
                                             .rows = order,
                                             .columns = order,
                                             .element_bytes = 8,
                                             .bytes_per_column = 8 * order,
                                             .factor_column_bytes = 8 * order};
        /* A tenth of it is a panel that is neither the narrowest nor the widest allowed. */
        const uint64_t budget_bytes = 10 * (140 + seeded_below(&seed, 240)) * 8 * order;
        const uint64_t panel_bytes = panel_bytes_plan(&blocks, budget_bytes);
        const uint64_t usable_bytes = budget_less_slack(budget_bytes);
        const bool saves = blocks_with(&blocks, panel_bytes, usable_bytes) <
                           blocks_with(&blocks, budget_bytes / 10, usable_bytes);
        assert_int_equal(saves, panel_bytes < budget_bytes / 10);
        assert_true(panel_columns(panel_bytes, blocks.factor_column_bytes) >= 128);
        saved += saves;
    }
    assert_true(saved > 0);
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
        cmocka_unit_test(every_layout_is_moved_in_long_pieces),
        cmocka_unit_test(every_layout_reads_little_more_than_any_schedule_must),
        cmocka_unit_test(splits_rewrite_little_of_c),
        cmocka_unit_test(slices_never_split_the_columns_of_an_operand_that_needs_deep_panels),
        cmocka_unit_test(slices_too_short_to_hide_a_panel_are_not_chosen),
        cmocka_unit_test(a_slow_disk_gets_tiles_that_move_fewer_bytes),
        cmocka_unit_test(a_disk_that_takes_all_the_time_gets_the_least_traffic),
        cmocka_unit_test(slow_requests_get_tiles_that_make_fewer_of_them),
        cmocka_unit_test(slow_writes_get_tiles_that_wait_for_fewer_of_them),
        cmocka_unit_test(a_machine_that_is_slower_in_everything_gets_the_same_tiles),
        cmocka_unit_test(padded_columns_keep_their_place_in_a_unit_and_share_none),
        cmocka_unit_test(panels_give_way_only_to_save_a_block),
        cmocka_unit_test(even_parts_are_the_fewest_and_the_smallest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
