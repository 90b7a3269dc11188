#include "shim/blas/loops/internal.h"

/* The rounds that are enough to count a loop by. Those that a triangle makes unequal need more. */
enum { BLOCK_SAMPLES = 64, ROW_SAMPLES = 12, EQUAL_SAMPLES = 1 };

/* A span in the fewest equal parts, in the order that a loop visits them. An empty one has one. */
struct partition {
    struct span whole;
    int64_t size;
    int64_t count;
    bool backward;
};

static struct partition partition_of(struct span whole, uint64_t most, bool backward)
{
    const uint64_t size = even_part((uint64_t)whole.count, most);
    const uint64_t count = size ? divide_up((uint64_t)whole.count, size) : 1;
    return (struct partition){whole, (int64_t)size, (int64_t)count, backward};
}

/* Past the last, it is empty. */
static struct span part_at(struct partition partition, int64_t index)
{
    if (index >= partition.count)
        return (struct span){0};
    const int64_t first =
        partition.whole.first +
        partition.size * (partition.backward ? partition.count - 1 - index : index);
    return span_between(first, min_i64(first + partition.size, span_end(partition.whole)));
}

/* A run of column blocks under one plan. */
struct pass {
    struct call *call;
    struct product product;
    struct executor executor;
    int64_t tiles_done;
};

/*
 * A round of a loop stands for `stride` rounds, and together with the loops around it for `weight`.
 * Both are 1 on the live back end.
 */
struct round {
    int64_t index;
    int64_t stride;
    uint64_t weight;
};

static struct round round_at(const struct pass *pass, int64_t index, int64_t rounds,
                             int64_t samples, uint64_t outer_weight)
{
    const int64_t stride = pass->call->backend->stride(index, rounds, samples);
    return (struct round){index, stride, mul_u64(outer_weight, (uint64_t)stride)};
}

/* One tile of C, and where the tile after it lies in the same block. */
struct tile {
    struct span rows, columns;
    struct span next_rows;
    bool backward;
    uint64_t weight;
};

/* C(I,J) += alpha * A(I,P) * B(P,J) for one panel P, a slice of P or of J at a time. */
static void issue_panel(struct pass *pass, const struct tile *tile, struct partition panels,
                        struct round panel)
{
    const bool is_first = panel.index == 0;
    const bool is_last = panel.index == panels.count - 1;
    const struct span depth = part_at(panels, panel.index);
    /* The next tile starts at the depth where this one ends. */
    const struct term following_panel =
        is_last
            ? (struct term){tile->next_rows, tile->columns, depth}
            : (struct term){tile->rows, tile->columns, part_at(panels, panel.index + panel.stride)};
    const struct term whole = {tile->rows, tile->columns, depth};
    const bool by_columns = pass->call->tiles.slicing == SLICING_B_BY_COLUMNS;
    const uint64_t most =
        pass->call->tiles.slicing == SLICING_NONE ? UNBOUNDED : pass->call->tiles.slice;
    const struct partition slices =
        partition_of(by_columns ? whole.columns : whole.depth, most, tile->backward);

    for (int64_t s = 0; s < slices.count;) {
        const struct round slice = round_at(pass, s, slices.count, EQUAL_SAMPLES, panel.weight);
        const bool ends_panel = s == slices.count - 1;
        struct step step = {.panel = whole,
                            .slice = whole,
                            .next_panel = following_panel,
                            .starts_tile = is_first && s == 0,
                            .ends_panel = ends_panel,
                            .is_first_update = is_first && (by_columns || s == 0),
                            .is_last_update = is_last && (by_columns || ends_panel),
                            .repeats = slice.weight - 1};
        *(by_columns ? &step.slice.columns : &step.slice.depth) = part_at(slices, s);
        executor_issue(&pass->executor, &step);
        s += slice.stride;
    }
}

/* C(I,J) := beta * C(I,J) + alpha * (the sum over the panels P of A(I,P) * B(P,J)) */
static void issue_tile(struct pass *pass, const struct tile *tile)
{
    const struct span depth = {0, operand_columns(pass->product.a)};
    const struct partition panels = partition_of(depth, pass->call->tiles.depth, tile->backward);
    for (int64_t p = 0; p < panels.count;) {
        const struct round panel = round_at(pass, p, panels.count, EQUAL_SAMPLES, tile->weight);
        issue_panel(pass, tile, panels, panel);
        p += panel.stride;
    }
}

/*
 * C(:,J) := alpha * A * B(:,J) + beta * C(:,J), a tile of rows I at a time. Rows and panels run
 * back and forth, so that what one run loaded last is what the next needs first.
 */
static void issue_block(struct pass *pass, struct span columns, struct round block)
{
    const struct product *product = &pass->product;
    const struct span wanted_rows =
        span_between(product->uplo == 'L' ? columns.first : 0,
                     product->uplo == 'U' ? span_end(columns) : product->c.rows);
    const struct partition rows =
        partition_of(wanted_rows, pass->call->tiles.rows, block.index % 2);
    for (int64_t i = 0; i < rows.count;) {
        const struct round row = round_at(pass, i, rows.count, ROW_SAMPLES, block.weight);
        issue_tile(pass, &(struct tile){.rows = part_at(rows, i),
                                        .columns = columns,
                                        .next_rows = part_at(rows, i + row.stride),
                                        .backward = pass->tiles_done % 2,
                                        .weight = row.weight});
        pass->tiles_done++;
        i += row.stride;
    }
}

/* Narrower blocks would each cost a pass over A, where shallower panels might have done. */
static bool tiles_no_longer_fit(const struct pass *pass, const struct budget *budget,
                                int64_t columns_left)
{
    const struct call *call = pass->call;
    const uint64_t bytes =
        estimate_bytes(&call->tiles.estimate, min_u64(call->pass_columns, (uint64_t)columns_left));
    return bytes > budget_for_later_block(*budget).selected_bytes &&
           bytes <= call->pass_budget_bytes;
}

/* Whether the plan still serves for the columns from `first` on, if there are any. */
static bool pass_goes_on(const struct pass *pass, int64_t first)
{
    const int64_t columns_left = pass->product.c.columns - first;
    if (columns_left == 0 || lockstep_is_worthwhile(pass->call, &pass->product, first))
        return false;
    const struct budget budget = call_budget(pass->call, 0);
    return !pass_is_outdated(pass->call, &budget) &&
           !tiles_no_longer_fit(pass, &budget, columns_left);
}

static struct span lease_columns(const struct pass *pass, int64_t first)
{
    return (struct span){first, lease_block(pass->call, &pass->call->tiles.estimate,
                                            pass->product.c.columns - first, TILE_FLOOR)};
}

static struct operand_traits traits_of(struct operand operand)
{
    const struct view view = operand.stored;
    return (struct operand_traits){.spilled = view.is_staged && !view_is_empty(view),
                                   .transposed = operand.flag != 'N',
                                   .span_bytes = footprint_of(view)};
}

/* Plans the columns from `first` on, and leases their first block. */
static struct span start_pass(struct pass *pass, int64_t first)
{
    struct call *call = pass->call;
    struct product *product = &pass->product;
    const struct product_shape shape = {.m = (uint64_t)product->c.rows,
                                        .n = (uint64_t)(product->c.columns - first),
                                        .k = (uint64_t)operand_columns(product->a),
                                        .type = call->element->letter,
                                        .a = traits_of(product->a),
                                        .b = traits_of(product->b),
                                        .c = traits_of(as_stored(product->c)),
                                        .reads_c = product_reads_c(call, product)};
    const struct view views[] = {product->a.stored, product->b.stored, product->c};
    const struct machine machine = cost_machine(call, views, sizeof views / sizeof *views);
    call->pass_columns = 0;
    const struct budget budget = call_budget(call, 0);
    call->tiles =
        product_tiles_plan(&shape, call->cost, &machine, budget_less_slack(budget.selected_bytes),
                           settings()->block_columns);
    const struct span columns = lease_columns(pass, first);
    call->detail.tile_rows = call->tiles.rows;
    const bool has_panels = shape.a.spilled || shape.b.spilled || shape.c.spilled;
    note_tiling(call, (struct tiling){even_part(shape.m, call->tiles.rows), (uint64_t)columns.count,
                                      has_panels ? even_part(shape.k, call->tiles.depth) : 0,
                                      call->tiles.slicing});
    if (call->tiles.pins_a)
        product->a.stored = resident(call, product->a.stored, USE_IN_PLACE);
    if (call->tiles.pins_b)
        product->b.stored = resident(call, product->b.stored, USE_IN_PLACE);
    pass->executor = (struct executor){.call = call, .product = product};
    return columns;
}

/*
 * C := alpha * A * B + beta * C from column `first` on, a block of columns J at a time. Returns the
 * first column that is left, if the budget changed enough to call for a new pass.
 */
static int64_t run_pass(struct call *call, const struct product *whole, int64_t first)
{
    struct pass pass = {.call = call, .product = *whole};
    struct span columns = start_pass(&pass, first);
    for (int64_t j = 0;;) {
        const uint64_t left = (uint64_t)(whole->c.columns - columns.first);
        const int64_t blocks = j + (int64_t)divide_up(left, (uint64_t)columns.count);
        const struct round block = round_at(&pass, j, blocks, BLOCK_SAMPLES, 1);
        issue_block(&pass, columns, block);
        j += block.stride;
        const int64_t next_first = columns.first + block.stride * columns.count;
        if (!pass_goes_on(&pass, next_first))
            break;
        columns = lease_columns(&pass, next_first);
    }
    executor_finish(&pass.executor);
    call_unpin_all(call);
    return span_end(columns);
}

void multiply_by_tiles(struct call *call, const struct product *whole)
{
    struct product product = *whole;
    const struct span none = {0};
    /* Some kernels read A and B even then, and would pass on their NaNs. */
    if (scalar_equals(call->element, &product.alpha, &call->element->zero)) {
        product.a = operand_part(product.a, (struct span){0, product.c.rows}, none);
        product.b = operand_part(product.b, none, (struct span){0, product.c.columns});
    }
    if (operand_columns(product.a) == 0)
        product.alpha = call->element->zero;
    if (!product.uplo)
        stage_open(&call->stage, product.c);
    lockstep_gather(call, &product);
    int64_t first = 0;
    while (first < product.c.columns && !lockstep_is_worthwhile(call, &product, first))
        first = run_pass(call, &product, first);
    if (first < product.c.columns)
        multiply_in_lockstep(call, &product, first);
}
