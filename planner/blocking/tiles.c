#include "planner/blocking/blocking.h"

#include <stddef.h>

/* What the BLAS does besides multiplying, as the flops of a dgemm that would take as long. */
#define PACKING_FLOPS 5.0 /* for a byte of A or B, each time that the BLAS packs it */
#define UPDATE_FLOPS 1.0  /* for a byte of C, each time that the BLAS adds to it */
#define UPDATE_DEPTH 256  /* it does so at least this often */

/* Writing a piece of a column also reads the pages at its two ends. */
#define REQUESTS_PER_WRITE 3
/*
 * It writes one of them a second time, too, which takes as long as this many requests. That matters
 * less when C leaves slice by slice.
 */
#define REQUESTS_PER_REWRITE 5
#define REQUESTS_PER_SLICED_REWRITE 1

#define SLACK_BYTES (4 * MIB)

struct blas_cost blas_cost_of(struct blas_packing packing, uint64_t threads,
                              uint64_t workspace_bytes_per_thread, uint64_t rows)
{
    const uint64_t length = mul_u64(threads, packing.length_per_thread);
    return (struct blas_cost){.fixed_bytes = mul_u64(threads, workspace_bytes_per_thread),
                              .packing_depth = packing.depth,
                              .packing_cap_bytes = mul_u64(threads, packing.bytes_per_thread),
                              .packed_columns = length,
                              .packed_rows = min_u64(rows, length)};
}

uint64_t budget_less_slack(uint64_t budget_bytes)
{
    return budget_bytes - min_u64(budget_bytes / 64, SLACK_BYTES);
}

struct budget budget_of_bytes(uint64_t bytes)
{
    return (struct budget){.inputs = budget_no_inputs(),
                           .headroom_bytes = bytes,
                           .automatic_bytes = bytes,
                           .selected_bytes = bytes};
}

struct estimate column_block_estimate(struct blas_cost blas, uint64_t rows, uint64_t element_bytes,
                                      uint64_t result_bytes_per_column, uint64_t fixed_bytes)
{
    const uint64_t packed_bytes = min_u64(rows, blas.packing_depth) * element_bytes;
    return (struct estimate){
        .fixed_bytes = add_u64(add_u64(blas.fixed_bytes, mul_u64(blas.packed_rows, packed_bytes)),
                               fixed_bytes),
        .result_bytes_per_column = result_bytes_per_column,
        .packing_bytes_per_column = packed_bytes,
        .packing_cap_bytes = blas.packing_cap_bytes ? blas.packing_cap_bytes
                                                    : mul_u64(blas.packed_columns, packed_bytes),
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
    if (plan->limited_by == CONSTRAINT_AUTOMATIC || plan->limited_by == CONSTRAINT_ADDRESS_SPACE ||
        plan->policy_shortfall_bytes > 0)
        columns =
            max_u64(columns, request->block_columns ? min_u64(least_columns, request->block_columns)
                                                    : least_columns);
    if (plan->limited_by != CONSTRAINT_BLOCK_COLUMNS && plan->limited_by != CONSTRAINT_PROFILE)
        columns = even_part(request->columns_left, columns);
    return min_u64(columns, request->columns_left);
}

const char *slicing_name(enum slicing slicing)
{
    static const char *const names[] = {[SLICING_NONE] = "none",
                                        [SLICING_A_BY_DEPTH] = "a_by_depth",
                                        [SLICING_B_BY_DEPTH] = "b_by_depth",
                                        [SLICING_B_BY_COLUMNS] = "b_by_columns"};
    return names[slicing];
}

static uint64_t bytes_of(const struct product_shape *shape, uint64_t rows, uint64_t columns)
{
    return mul_u64(mul_u64(rows, columns), type_bytes(shape->type));
}

static bool streams_a(const struct product_shape *shape, const struct product_tiles *tiles)
{
    return shape->a.spilled && !tiles->pins_a;
}

static bool streams_b(const struct product_shape *shape, const struct product_tiles *tiles)
{
    return shape->b.spilled && !tiles->pins_b;
}

static uint64_t pinned_bytes(const struct product_shape *shape, const struct product_tiles *tiles)
{
    return add_u64(tiles->pins_a ? shape->a.span_bytes : 0,
                   tiles->pins_b ? shape->b.span_bytes : 0);
}

/* The depth of what is loaded at once, for the operand that `slicing` would split. */
static uint64_t depth_of(const struct product_tiles *tiles, enum slicing slicing)
{
    return tiles->slicing == slicing ? tiles->slice : tiles->depth;
}

/* The depth of one call of the BLAS. */
static uint64_t step_depth(const struct product_tiles *tiles)
{
    return min_u64(depth_of(tiles, SLICING_A_BY_DEPTH), depth_of(tiles, SLICING_B_BY_DEPTH));
}

/* Two panels, of which one loads while the other is used. */
static uint64_t stream_bytes(const struct product_shape *shape, struct operand_traits operand,
                             uint64_t rows, uint64_t columns)
{
    const uint64_t column_bytes = bytes_of(shape, operand.transposed ? columns : rows, 1);
    return mul_u64(padded_bytes(column_bytes, PADDING_TO_READ),
                   mul_u64(2, operand.transposed ? rows : columns));
}

static struct estimate estimate_of(const struct product_shape *shape, struct blas_cost blas,
                                   const struct product_tiles *tiles)
{
    uint64_t fixed_bytes = pinned_bytes(shape, tiles);
    if (streams_a(shape, tiles))
        fixed_bytes = add_u64(fixed_bytes, stream_bytes(shape, shape->a, tiles->rows,
                                                        depth_of(tiles, SLICING_A_BY_DEPTH)));
    const uint64_t copies_of_c = shape->c.spilled ? 1U + tiles->overlaps_c : 0;
    const uint64_t c_column_bytes = padded_bytes(bytes_of(shape, tiles->rows, 1), tiles->c_padding);
    blas.packed_rows = min_u64(blas.packed_rows, tiles->rows);
    struct estimate estimate =
        column_block_estimate(blas, step_depth(tiles), type_bytes(shape->type),
                              mul_u64(c_column_bytes, copies_of_c), fixed_bytes);
    const uint64_t b_depth = depth_of(tiles, SLICING_B_BY_DEPTH);
    if (tiles->slicing == SLICING_B_BY_COLUMNS) {
        estimate.fixed_bytes =
            add_u64(estimate.fixed_bytes, stream_bytes(shape, shape->b, b_depth, tiles->slice));
        estimate.packing_cap_bytes =
            min_u64(estimate.packing_cap_bytes, estimate.packing_bytes_per_column * tiles->slice);
    } else if (streams_b(shape, tiles)) {
        estimate.temporary_bytes_per_column = shape->b.transposed
                                                  ? bytes_of(shape, b_depth, 2)
                                                  : stream_bytes(shape, shape->b, b_depth, 1);
        if (shape->b.transposed && is_worth_padding(bytes_of(shape, shape->n, 1), PADDING_TO_READ))
            estimate.fixed_bytes = add_u64(
                estimate.fixed_bytes, mul_u64(b_depth, 2 * most_padding_bytes(PADDING_TO_READ)));
    }
    return estimate;
}

/* A stored matrix that is moved `passes` times, with each of its columns in `parts` pieces. */
struct movement {
    uint64_t bytes, columns, parts, passes;
};

/* Adds them to the requests and to `moved_bytes`. */
static void count_movement(struct product_tiles *tiles, uint64_t *moved_bytes,
                           struct movement movement, uint64_t requests_per_piece)
{
    const uint64_t pieces = movement.parts > 1 ? mul_u64(movement.columns, movement.parts) : 0;
    const uint64_t requests = mul_u64(mul_u64(pieces, movement.passes), requests_per_piece);
    *moved_bytes = add_u64(*moved_bytes, mul_u64(movement.bytes, movement.passes));
    tiles->requests = add_u64(tiles->requests, requests);
}

static uint64_t parts_in(uint64_t total, uint64_t part)
{
    return part ? divide_up(total, part) : 1;
}

static uint64_t slice_columns(const struct product_tiles *tiles)
{
    return tiles->slicing == SLICING_B_BY_COLUMNS ? even_part(tiles->columns, tiles->slice)
                                                  : tiles->columns;
}

/* The BLAS waits for what is held, for the first panels, and for a tile that has no twin. */
static void count_waits(const struct product_shape *shape, struct product_tiles *tiles)
{
    uint64_t bytes = pinned_bytes(shape, tiles);
    if (streams_a(shape, tiles))
        bytes = add_u64(bytes, bytes_of(shape, tiles->rows, depth_of(tiles, SLICING_A_BY_DEPTH)));
    if (streams_b(shape, tiles))
        bytes = add_u64(bytes,
                        bytes_of(shape, depth_of(tiles, SLICING_B_BY_DEPTH), slice_columns(tiles)));
    uint64_t c_bytes = shape->c.spilled ? bytes_of(shape, shape->m, shape->n) : 0;
    if (tiles->overlaps_c)
        c_bytes = bytes_of(shape, tiles->rows, tiles->columns);
    tiles->awaited_read_bytes = add_u64(bytes, shape->reads_c ? c_bytes : 0);
    /* Each slice of columns leaves as soon as it is done. */
    tiles->awaited_written_bytes = c_bytes / parts_in(tiles->columns, slice_columns(tiles));
}

/* The calls of the BLAS that it takes to cross the columns of C. */
static uint64_t count_slices(const struct product_shape *shape, const struct product_tiles *tiles)
{
    return parts_in(shape->n, tiles->columns) * parts_in(tiles->columns, slice_columns(tiles));
}

static void count_traffic(const struct product_shape *shape, struct product_tiles *tiles)
{
    const uint64_t a_depth = depth_of(tiles, SLICING_A_BY_DEPTH);
    const uint64_t b_depth = depth_of(tiles, SLICING_B_BY_DEPTH);
    const uint64_t row_parts = parts_in(shape->m, tiles->rows);
    const uint64_t column_parts = parts_in(shape->n, tiles->columns);
    const uint64_t slices = count_slices(shape, tiles);
    const uint64_t a_parts = parts_in(shape->k, a_depth);
    const uint64_t b_parts = parts_in(shape->k, b_depth);
    const struct movement a = {
        bytes_of(shape, shape->m, shape->k), shape->a.transposed ? shape->m : shape->k,
        shape->a.transposed ? a_parts : row_parts, row_parts * a_parts == 1 ? 1 : column_parts};
    const struct movement b = {
        bytes_of(shape, shape->k, shape->n), shape->b.transposed ? shape->k : shape->n,
        shape->b.transposed ? slices : b_parts, b_parts == 1 ? 1 : row_parts};
    const struct movement c = {bytes_of(shape, shape->m, shape->n), shape->n, row_parts, 1};

    tiles->requests = tiles->written_bytes = 0;
    tiles->read_bytes = pinned_bytes(shape, tiles);
    if (streams_a(shape, tiles))
        count_movement(tiles, &tiles->read_bytes, a, 1);
    if (streams_b(shape, tiles))
        count_movement(tiles, &tiles->read_bytes, b, 1);
    if (shape->c.spilled)
        count_movement(tiles, &tiles->written_bytes, c, REQUESTS_PER_WRITE);
    if (shape->c.spilled && shape->reads_c)
        count_movement(tiles, &tiles->read_bytes, c, 1);
    count_waits(shape, tiles);
}

static double excess(double seconds, double over_seconds)
{
    return seconds > over_seconds ? seconds - over_seconds : 0;
}

static double arithmetic_seconds(const struct machine *machine, const struct product_shape *shape)
{
    return machine_arithmetic_seconds(machine, shape->type,
                                      (double)shape->m * (double)shape->n * (double)shape->k);
}

/* Whatever the disk does, the BLAS packs A once for each slice, and so on. */
static double handling_seconds(const struct machine *machine, const struct product_shape *shape,
                               const struct product_tiles *tiles)
{
    const double packed_bytes =
        (double)bytes_of(shape, shape->m, shape->k) * (double)count_slices(shape, tiles) +
        (double)bytes_of(shape, shape->k, shape->n) * (double)parts_in(shape->m, tiles->rows);
    const double updated_bytes =
        (double)bytes_of(shape, shape->m, shape->n) *
        (double)parts_in(shape->k, min_u64(step_depth(tiles), UPDATE_DEPTH));
    return (PACKING_FLOPS * packed_bytes + UPDATE_FLOPS * updated_bytes) /
           machine->flops_per_second;
}

static double rewriting_seconds(const struct machine *machine, const struct product_shape *shape,
                                const struct product_tiles *tiles)
{
    if (!shape->c.spilled || tiles->rows >= shape->m)
        return 0;
    const uint64_t pieces = mul_u64(shape->n, parts_in(shape->m, tiles->rows));
    const uint64_t requests =
        slice_columns(tiles) < tiles->columns ? REQUESTS_PER_SLICED_REWRITE : REQUESTS_PER_REWRITE;
    return machine_request_seconds(machine, mul_u64(pieces, requests));
}

/* Transfers run in order, so the BLAS stalls if loading a panel outlasts the work on one slice. */
static double stall_seconds(const struct machine *machine, const struct product_shape *shape,
                            const struct product_tiles *tiles)
{
    if (tiles->slicing == SLICING_NONE || !streams_a(shape, tiles))
        return 0;
    const uint64_t panel_side = tiles->slicing == SLICING_A_BY_DEPTH ? tiles->columns : tiles->rows;
    const double panel = machine_transfer_seconds(
        machine, (struct traffic){.read_bytes = bytes_of(shape, panel_side, tiles->depth)});
    const double slice = machine_arithmetic_seconds(
        machine, shape->type,
        (double)tiles->rows * (double)slice_columns(tiles) * (double)step_depth(tiles));
    return excess(panel, slice);
}

/* The stalls, less the time that the BLAS would have waited for a slow disk anyway. */
static double stalling_seconds(const struct machine *machine, const struct product_shape *shape,
                               const struct product_tiles *tiles)
{
    const double panels = (double)parts_in(shape->m, tiles->rows) *
                          (double)parts_in(shape->n, tiles->columns) *
                          (double)parts_in(shape->k, tiles->depth);
    const double read_seconds =
        machine_transfer_seconds(machine, (struct traffic){.read_bytes = tiles->read_bytes});
    return excess(panels * stall_seconds(machine, shape, tiles),
                  excess(read_seconds, arithmetic_seconds(machine, shape)));
}

/*
 * What it would save to hide the transfers that the BLAS waits for. On a slow disk that is at most
 * the time of the arithmetic. A shallow product runs far below the speed of a large one, so the
 * bound is never less than what those transfers take on the default machine.
 */
static double waiting_seconds(const struct machine *machine, const struct product_shape *shape,
                              struct traffic awaited)
{
    const struct machine usual = machine_default();
    const double least = machine_transfer_seconds(&usual, awaited);
    const double bound = least + excess(arithmetic_seconds(machine, shape), least);
    const double waiting = machine_transfer_seconds(machine, awaited);
    return waiting < bound ? waiting : bound;
}

/*
 * The time that the tiles add to the arithmetic. A transfer counts even if the arithmetic could
 * hide it, since others may want the disk.
 */
static double cost_seconds(const struct machine *machine, const struct product_shape *shape,
                           const struct product_tiles *tiles)
{
    const struct traffic moved = {tiles->read_bytes, tiles->written_bytes};
    const struct traffic awaited = {tiles->awaited_read_bytes, tiles->awaited_written_bytes};
    return machine_transfer_seconds(machine, moved) + waiting_seconds(machine, shape, awaited) +
           machine_request_seconds(machine, tiles->requests) +
           rewriting_seconds(machine, shape, tiles) + handling_seconds(machine, shape, tiles) +
           stalling_seconds(machine, shape, tiles);
}

struct search {
    const struct product_shape *shape;
    struct blas_cost blas;
    const struct machine *machine;
    struct budget budget;
    uint64_t widest;
    struct product_tiles best;
    double best_seconds;
    bool found;
};

static uint64_t capped(const struct search *search, uint64_t columns)
{
    return search->widest ? min_u64(columns, search->widest) : columns;
}

/* Slices that stall even on the default machine's fast disk are too short to be worth trying. */
static bool slices_are_too_short(const struct product_shape *shape,
                                 const struct product_tiles *tiles)
{
    const struct machine usual = machine_default();
    return stall_seconds(&usual, shape, tiles) > 0;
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
    if (slices_are_too_short(shape, &tiles))
        return;
    count_traffic(shape, &tiles);
    const double seconds = cost_seconds(search->machine, shape, &tiles);
    if (!search->found || seconds < search->best_seconds) {
        search->best = tiles;
        search->best_seconds = seconds;
        search->found = true;
    }
}

/* The one way to slice that can pay for this layout. */
static enum slicing slicing_for(const struct product_shape *shape,
                                const struct product_tiles *tiles)
{
    if (!streams_b(shape, tiles))
        return SLICING_NONE;
    if (!streams_a(shape, tiles) || shape->a.transposed != shape->b.transposed)
        return SLICING_B_BY_COLUMNS;
    return shape->a.transposed ? SLICING_B_BY_DEPTH : SLICING_A_BY_DEPTH;
}

static void consider_slices(struct search *search, struct product_tiles tiles)
{
    static const uint64_t depths[] = {256, 192, 128};
    static const uint64_t widths[] = {1280, 896, 640};
    const struct product_shape *shape = search->shape;
    consider(search, tiles);
    tiles.slicing = slicing_for(shape, &tiles);
    const bool by_columns = tiles.slicing == SLICING_B_BY_COLUMNS;
    /* A whole B is read once for each block; in slices it would be read for each tile. */
    if (tiles.slicing == SLICING_NONE || (by_columns && tiles.depth == shape->k))
        return;
    for (size_t i = 0; i < sizeof depths / sizeof *depths; i++) {
        tiles.slice = by_columns ? widths[i] : even_part(tiles.depth, depths[i]);
        if (tiles.slice < (by_columns ? shape->n : tiles.depth))
            consider(search, tiles);
    }
}

static void consider_heights(struct search *search, struct product_tiles tiles)
{
    static const uint64_t depths[] = {UNBOUNDED, 6144, 3072, 2048, 1536, 1280,
                                      1024,      768,  512,  384,  256};
    const struct product_shape *shape = search->shape;
    for (uint64_t parts = 1;; parts += 1 + parts / 8) {
        tiles.rows = divide_up(shape->m, parts);
        if (parts > 1 && tiles.rows < TILE_FLOOR)
            return;
        tiles.c_padding = parts > 1 ? PADDING_TO_WRITE : PADDING_NONE;
        uint64_t last_depth = UNBOUNDED;
        for (size_t i = 0; i < sizeof depths / sizeof *depths; i++) {
            tiles.depth = even_part(shape->k, capped(search, depths[i]));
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
    count_traffic(shape, &tiles);
    return tiles;
}

struct product_tiles product_tiles_plan(const struct product_shape *shape, struct blas_cost blas,
                                        const struct machine *machine, uint64_t budget_bytes,
                                        uint64_t widest)
{
    struct search search = {
        .shape = shape,
        .blas = blas,
        .machine = machine,
        .budget = budget_of_bytes(budget_bytes),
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
            .pins_a = choice & 4U, .pins_b = choice & 2U, .overlaps_c = choice & 1U};
        if ((shape->a.spilled || !tiles.pins_a) && (shape->b.spilled || !tiles.pins_b) &&
            (shape->c.spilled || !tiles.overlaps_c))
            consider_heights(&search, tiles);
    }
    return search.found ? search.best : fixed_tiles(&search, TILE_FLOOR, TILE_FLOOR);
}
