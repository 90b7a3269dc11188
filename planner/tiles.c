#include "planner/tiles.h"

#include <stddef.h>

/* OpenBLAS packs this many elements of every column of B, into one buffer per thread. */
#define PACKING_DEPTH 384
#define PACKING_BYTES_PER_THREAD (128 * MIB)

/* Costs are in bytes of sequential disk traffic. These price everything else in that unit. */
#define READ_REQUEST_COST 4096.0
#define WRITE_REQUEST_COST 24576.0
#define MEMORY_PASS_COST 0.03

/* Wide enough that packing A again for each slice costs about 2% of the arithmetic. */
#define SLICE_COLUMNS 1280

struct blas_cost blas_cost_of(uint64_t threads, uint64_t workspace_bytes_per_thread)
{
    return (struct blas_cost){
        .fixed_bytes = mul_u64(threads, workspace_bytes_per_thread),
        .packing_depth = PACKING_DEPTH,
        .packing_cap_bytes = mul_u64(threads, PACKING_BYTES_PER_THREAD),
    };
}

uint64_t panel_bytes_plan(uint64_t column_bytes, uint64_t budget_bytes)
{
    const uint64_t affordable = max_u64(budget_bytes / 10, MIB);
    return max_u64(min_u64(mul_u64(column_bytes, PACKING_DEPTH), affordable), column_bytes);
}

struct estimate column_block_estimate(struct blas_cost blas, uint64_t rows, uint64_t element_bytes,
                                      uint64_t result_bytes_per_column, uint64_t fixed_bytes)
{
    return (struct estimate){
        .fixed_bytes = add_u64(blas.fixed_bytes, fixed_bytes),
        .result_bytes_per_column = result_bytes_per_column,
        .packing_bytes_per_column = min_u64(rows, blas.packing_depth) * element_bytes,
        .packing_cap_bytes = blas.packing_cap_bytes,
    };
}

uint64_t even_part(uint64_t total, uint64_t most)
{
    return divide_up(total, max_u64(1, divide_up(total, max_u64(1, most))));
}

uint64_t block_width(const struct width_plan *plan, uint64_t least_columns)
{
    const struct width_request *request = &plan->request;
    uint64_t columns = plan->columns;
    if (plan->limited_by == CONSTRAINT_AUTOMATIC || plan->policy_shortfall_bytes > 0)
        columns =
            max_u64(columns, request->block_columns ? min_u64(least_columns, request->block_columns)
                                                    : least_columns);
    if (plan->limited_by != CONSTRAINT_BLOCK_COLUMNS && plan->limited_by != CONSTRAINT_PROFILE)
        columns = even_part(request->columns_left, columns);
    return min_u64(columns, request->columns_left);
}

static uint64_t bytes_of(const struct product_shape *shape, uint64_t rows, uint64_t columns)
{
    return mul_u64(mul_u64(rows, columns), shape->element_bytes);
}

static bool streams_a(const struct product_shape *shape, const struct product_tiles *tiles)
{
    return shape->a.spilled && !tiles->holds_a;
}

static bool streams_b(const struct product_shape *shape, const struct product_tiles *tiles)
{
    return shape->b.spilled && !tiles->holds_b;
}

static struct estimate estimate_of(const struct product_shape *shape, struct blas_cost blas,
                                   const struct product_tiles *tiles)
{
    uint64_t fixed_bytes =
        add_u64(tiles->holds_a ? shape->a.span_bytes : 0, tiles->holds_b ? shape->b.span_bytes : 0);
    if (streams_a(shape, tiles))
        fixed_bytes = add_u64(fixed_bytes, bytes_of(shape, tiles->rows, 2 * tiles->depth));
    const uint64_t copies_of_c = shape->c.spilled ? 1U + tiles->overlaps_c : 0;
    struct estimate estimate =
        column_block_estimate(blas, tiles->depth, shape->element_bytes,
                              bytes_of(shape, tiles->rows, copies_of_c), fixed_bytes);
    if (tiles->slice) {
        estimate.fixed_bytes =
            add_u64(estimate.fixed_bytes, bytes_of(shape, tiles->depth, 2 * tiles->slice));
        estimate.packing_cap_bytes =
            min_u64(estimate.packing_cap_bytes, estimate.packing_bytes_per_column * tiles->slice);
    } else if (streams_b(shape, tiles)) {
        estimate.temporary_bytes_per_column = bytes_of(shape, tiles->depth, 2);
    }
    return estimate;
}

/* One pass over a stored matrix whose columns are cut into `cuts` pieces each. */
static double pass_cost(uint64_t bytes, uint64_t stored_columns, uint64_t cuts, double request_cost)
{
    return (double)bytes + (cuts > 1 ? (double)stored_columns * (double)cuts * request_cost : 0);
}

/* Fills in the traffic, and returns the cost. */
static double price(const struct product_shape *shape, struct product_tiles *tiles)
{
    const uint64_t row_cuts = divide_up(shape->m, tiles->rows);
    const uint64_t column_cuts = divide_up(shape->n, tiles->columns);
    const uint64_t depth_cuts = tiles->depth ? divide_up(shape->k, tiles->depth) : 1;
    const uint64_t slices =
        column_cuts * (tiles->slice ? divide_up(tiles->columns, tiles->slice) : 1);
    const uint64_t a_bytes = bytes_of(shape, shape->m, shape->k);
    const uint64_t b_bytes = bytes_of(shape, shape->k, shape->n);
    const uint64_t c_bytes = bytes_of(shape, shape->m, shape->n);

    /* Whatever the disk does, the BLAS packs A once per column block, and so on. */
    double cost =
        MEMORY_PASS_COST * ((double)a_bytes * (double)slices + (double)b_bytes * (double)row_cuts +
                            (double)c_bytes * (double)divide_up(depth_cuts, 4));
    uint64_t read_bytes =
        add_u64(tiles->holds_a ? shape->a.span_bytes : 0, tiles->holds_b ? shape->b.span_bytes : 0);
    cost += (double)read_bytes;
    if (streams_a(shape, tiles)) {
        const uint64_t passes = row_cuts * depth_cuts == 1 ? 1 : column_cuts;
        read_bytes = add_u64(read_bytes, mul_u64(a_bytes, passes));
        cost += (double)passes * (shape->a.transposed
                                      ? pass_cost(a_bytes, shape->m, depth_cuts, READ_REQUEST_COST)
                                      : pass_cost(a_bytes, shape->k, row_cuts, READ_REQUEST_COST));
        cost += (double)bytes_of(shape, tiles->rows, tiles->depth); /* nothing hides the first */
    }
    if (streams_b(shape, tiles)) {
        const uint64_t passes = depth_cuts == 1 ? 1 : row_cuts;
        read_bytes = add_u64(read_bytes, mul_u64(b_bytes, passes));
        cost += (double)passes *
                (shape->b.transposed ? pass_cost(b_bytes, shape->k, slices, READ_REQUEST_COST)
                                     : pass_cost(b_bytes, shape->n, depth_cuts, READ_REQUEST_COST));
        cost += (double)bytes_of(shape, tiles->depth, tiles->slice ? tiles->slice : tiles->columns);
    }
    if (shape->c.spilled) {
        const uint64_t trips = 1U + shape->reads_c;
        read_bytes = add_u64(read_bytes, shape->reads_c ? c_bytes : 0);
        cost += pass_cost(c_bytes, shape->n, row_cuts, WRITE_REQUEST_COST);
        cost += shape->reads_c ? pass_cost(c_bytes, shape->n, row_cuts, READ_REQUEST_COST) : 0;
        /* The BLAS waits while a lone tile moves. */
        cost +=
            0.5 * (double)trips *
            (double)(tiles->overlaps_c ? bytes_of(shape, tiles->rows, tiles->columns) : c_bytes);
    }
    tiles->read_bytes = read_bytes;
    tiles->written_bytes = shape->c.spilled ? c_bytes : 0;
    return cost;
}

struct search {
    const struct product_shape *shape;
    struct blas_cost blas;
    struct budget budget;
    uint64_t widest;
    struct product_tiles best;
    double best_cost;
    bool found;
};

static uint64_t capped(const struct search *search, uint64_t columns)
{
    return search->widest ? min_u64(columns, search->widest) : columns;
}

static void consider(struct search *search, struct product_tiles tiles)
{
    const struct product_shape *shape = search->shape;
    tiles.estimate = estimate_of(shape, search->blas, &tiles);
    const struct width_request request = {
        .estimate = tiles.estimate, .columns_left = shape->n, .block_columns = search->widest};
    struct width_plan plan;
    if (!width_plan(&search->budget, &request, &plan) || plan.policy_shortfall_bytes > 0 ||
        plan.columns < capped(search, min_u64(shape->n, TILE_FLOOR)))
        return;
    tiles.columns = max_u64(1, even_part(shape->n, plan.columns));
    const double cost = price(shape, &tiles);
    if (!search->found || cost < search->best_cost) {
        search->best = tiles;
        search->best_cost = cost;
        search->found = true;
    }
}

/* Cutting B's panels narrower than the tile leaves more of the budget for the tile. */
static void consider_slices(struct search *search, struct product_tiles tiles)
{
    const struct product_shape *shape = search->shape;
    consider(search, tiles);
    tiles.slice = SLICE_COLUMNS;
    if (streams_b(shape, &tiles) && tiles.depth < shape->k && shape->n > SLICE_COLUMNS)
        consider(search, tiles);
}

static void consider_cuts(struct search *search, struct product_tiles tiles)
{
    static const uint64_t depths[] = {UNBOUNDED, 6144, 3072, 1536, 1152, 768, 512, 384, 256};
    const struct product_shape *shape = search->shape;
    for (uint64_t cuts = 1;; cuts += 1 + cuts / 8) {
        tiles.rows = divide_up(shape->m, cuts);
        if (cuts > 1 && tiles.rows < TILE_FLOOR)
            return;
        uint64_t last_depth = UNBOUNDED;
        for (size_t i = 0; i < sizeof depths / sizeof *depths; i++) {
            tiles.depth = min_u64(shape->k, capped(search, depths[i]));
            if (tiles.depth != last_depth)
                consider_slices(search, tiles);
            last_depth = tiles.depth;
        }
    }
}

/* For when no choice is left: nothing to stream, or a budget that no tile fits. */
static struct product_tiles fixed_tiles(const struct search *search, uint64_t rows, uint64_t depth)
{
    const struct product_shape *shape = search->shape;
    struct product_tiles tiles = {
        .rows = min_u64(shape->m, rows),
        .depth = min_u64(shape->k, capped(search, depth)),
        .columns = capped(search, min_u64(shape->n, TILE_FLOOR)),
    };
    tiles.estimate = estimate_of(shape, search->blas, &tiles);
    price(shape, &tiles);
    return tiles;
}

struct product_tiles product_tiles_plan(const struct product_shape *shape, struct blas_cost blas,
                                        uint64_t budget_bytes, uint64_t widest)
{
    struct search search = {
        .shape = shape,
        .blas = blas,
        .budget = {.inputs = budget_no_inputs(),
                   .headroom_bytes = budget_bytes,
                   .automatic_bytes = budget_bytes,
                   .selected_bytes = budget_bytes},
        .widest = widest,
    };
    if (!shape->a.spilled && !shape->b.spilled && !shape->c.spilled) {
        search.best = fixed_tiles(&search, UNBOUNDED, UNBOUNDED);
        consider(&search, search.best);
        return search.best;
    }
    /* Every choice of what to hold and whether to overlap, among the spilled operands. */
    for (unsigned choice = 0; choice < 8; choice++) {
        const struct product_tiles tiles = {
            .holds_a = choice & 4U, .holds_b = choice & 2U, .overlaps_c = choice & 1U};
        if ((shape->a.spilled || !tiles.holds_a) && (shape->b.spilled || !tiles.holds_b) &&
            (shape->c.spilled || !tiles.overlaps_c))
            consider_cuts(&search, tiles);
    }
    return search.found ? search.best : fixed_tiles(&search, TILE_FLOOR, TILE_FLOOR);
}
