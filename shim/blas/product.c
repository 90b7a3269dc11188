#include "shim/blas/product.h"

#include "shim/blas/blocks.h"
#include "shim/system/settings.h"

#define SPARE_BYTES (4 * MIB)

/* One panel's contribution to one tile. */
struct step {
    struct span rows, columns, depth;
    struct span slice; /* of the tile's columns */
    int64_t tile;      /* counted over the pass */
    int64_t row_cut;   /* counted within the column block, in the order that they are visited */
    int64_t panel;     /* counted within the tile, likewise */
    int64_t slice_cut; /* counted within the panel */
    int64_t block;
};

struct pass {
    struct product product;
    struct product_tiles tiles;
    int64_t panels; /* for each tile */
};

static struct span cut_of(struct span whole, int64_t most, int64_t index, bool backward)
{
    const int64_t size = (int64_t)even_part((uint64_t)whole.count, (uint64_t)most);
    const int64_t cuts = size ? (int64_t)divide_up((uint64_t)whole.count, (uint64_t)size) : 1;
    if (index >= cuts)
        return (struct span){0};
    const int64_t first = whole.first + size * (backward ? cuts - 1 - index : index);
    return span_between(first, min_i64(first + size, span_end(whole)));
}

/* Rows and panels run back and forth, so that the end of one sweep is the start of the next. */
static void place_step(const struct pass *pass, struct step *step)
{
    const struct product *product = &pass->product;
    const struct span rows =
        span_between(product->uplo == 'L' ? step->columns.first : 0,
                     product->uplo == 'U' ? span_end(step->columns) : product->c.rows);
    step->rows = cut_of(rows, (int64_t)pass->tiles.rows, step->row_cut, step->block % 2);
    step->depth = cut_of((struct span){0, operand_columns(product->a)}, (int64_t)pass->tiles.depth,
                         step->panel, step->tile % 2);
    step->slice = pass->tiles.slice
                      ? cut_of(step->columns, (int64_t)pass->tiles.slice, step->slice_cut, false)
                      : step->columns;
}

static bool ends_panel(const struct step *step)
{
    return span_end(step->slice) == span_end(step->columns);
}

static bool start_block(struct call *call, const struct pass *pass, struct step *step)
{
    const int64_t first = span_end(step->columns);
    const int64_t columns_left = pass->product.c.columns - first;
    if (columns_left == 0)
        return false;
    budget_lock();
    const struct budget budget = call_budget(call, 0);
    if (pass_is_outdated(call, &budget)) {
        budget_unlock();
        return false;
    }
    step->columns = (struct span){
        first, lease_block(call, &budget, &pass->tiles.estimate, columns_left, TILE_FLOOR)};
    step->row_cut = 0;
    step->block++;
    return true;
}

/* Within the column block. Past its end, the step has no rows. */
static void advance(const struct pass *pass, struct step *step, bool to_next_panel)
{
    step->slice_cut = to_next_panel ? 0 : step->slice_cut + 1;
    if (to_next_panel && ++step->panel == pass->panels) {
        step->panel = 0;
        step->tile++;
        step->row_cut++;
    }
    place_step(pass, step);
}

/* False at the end of the pass. */
static bool next_step(struct call *call, const struct pass *pass, struct step *step)
{
    advance(pass, step, ends_panel(step));
    if (step->rows.count == 0 && !start_block(call, pass, step))
        return false;
    place_step(pass, step);
    return true;
}

static struct product part_of(const struct product *whole, const struct step *step)
{
    struct product part = *whole;
    part.a = operand_part(whole->a, step->rows, step->depth);
    part.b = operand_part(whole->b, step->depth, step->slice);
    part.c = view_part(whole->c, step->rows, step->columns);
    return part;
}

static bool reads_c(const struct call *call, const struct product *product)
{
    return !scalar_equals(call->element, &product->beta, &call->element->zero);
}

static struct slot *slot_for(struct call *call, const struct pass *pass, const struct step *step)
{
    return &call->stage.result.slots[pass->tiles.overlaps_c ? step->tile % 2 : 0];
}

static void begin_tile(struct call *call, const struct pass *pass, const struct step *step)
{
    slot_begin(&call->stage, slot_for(call, pass, step), part_of(&pass->product, step).c,
               reads_c(call, &pass->product));
}

/* `next` is NULL for the last step. Its operands load while this one computes. */
static void run_step(struct call *call, const struct pass *pass, const struct step *step,
                     const struct step *next)
{
    struct stage *stage = &call->stage;
    struct product part = part_of(&pass->product, step);
    const struct product ahead = next ? part_of(&pass->product, next) : (struct product){0};
    const bool ends_tile = step->panel == pass->panels - 1 && ends_panel(step);
    const int64_t diagonal_row = step->columns.first - step->rows.first;

    struct view next_a = ahead.a.stored;
    if (!ends_panel(step)) { /* A's next panel has all of this one's slices to arrive in */
        struct step later = *step;
        advance(pass, &later, true);
        next_a = part_of(&pass->product, &later).a.stored;
    }
    stream_fetch(stage, &stage->left, part.a.stored, next_a);
    part.b.stored = stream_take(stage, &stage->right, part.b.stored, ahead.b.stored);
    part.a.stored = stream_take(stage, &stage->left, part.a.stored, next_a);
    if (ends_tile && next && pass->tiles.overlaps_c)
        begin_tile(call, pass, next);
    const struct span slice = {step->slice.first - step->columns.first, step->slice.count};
    part.c = view_columns(slot_wait(stage, slot_for(call, pass, step)), slice);
    if (step->panel > 0)
        part.beta = call->element->one;
    part.update(call, &part, diagonal_row + slice.first);
    if (!ends_tile)
        return;
    slot_store(stage, slot_for(call, pass, step), (struct triangle){part.uplo, diagonal_row});
    if (next && !pass->tiles.overlaps_c)
        begin_tile(call, pass, next);
}

static struct operand_traits traits_of(struct operand operand)
{
    const struct view view = operand.stored;
    return (struct operand_traits){
        .spilled = view.on_disk && !view_is_empty(view),
        .transposed = operand.flag != 'N',
        .span_bytes = view.on_disk ? hold_footprint_bytes(view.base, view_span_bytes(view)) : 0};
}

/* Plans the columns from `first` on, and leases their first block. */
static struct step start_pass(struct call *call, struct pass *pass, int64_t first)
{
    struct product *product = &pass->product;
    const struct product_shape shape = {.m = (uint64_t)product->c.rows,
                                        .n = (uint64_t)(product->c.columns - first),
                                        .k = (uint64_t)operand_columns(product->a),
                                        .element_bytes = call->element->bytes,
                                        .a = traits_of(product->a),
                                        .b = traits_of(product->b),
                                        .c = traits_of(as_stored(product->c)),
                                        .reads_c = reads_c(call, product)};
    call->pass_columns = 0;
    budget_lock();
    const struct budget budget = call_budget(call, 0);
    /* With nothing to spare, the least growth in RSS would narrow the blocks and add a pass. */
    const uint64_t spare_bytes = min_u64(budget.selected_bytes / 64, SPARE_BYTES);
    pass->tiles = product_tiles_plan(&shape, call->cost, budget.selected_bytes - spare_bytes,
                                     settings()->block_columns);
    struct step step = {.columns = {first, lease_block(call, &budget, &pass->tiles.estimate,
                                                       (int64_t)shape.n, TILE_FLOOR)}};
    pass->panels = shape.k ? (int64_t)divide_up(shape.k, even_part(shape.k, pass->tiles.depth)) : 1;
    call->detail.tile_rows = pass->tiles.rows;
    if (pass->tiles.holds_a)
        call_hold(call, &product->a.stored);
    if (pass->tiles.holds_b)
        call_hold(call, &product->b.stored);
    place_step(pass, &step);
    return step;
}

/* Returns the first column that is left, if the budget changed enough to call for a new pass. */
static int64_t run_pass(struct call *call, const struct product *whole, int64_t first)
{
    struct pass pass = {.product = *whole};
    struct step step = start_pass(call, &pass, first);
    begin_tile(call, &pass, &step);
    for (bool more = true; more;) {
        struct step next = step;
        more = next_step(call, &pass, &next);
        run_step(call, &pass, &step, more ? &next : NULL);
        step = next;
    }
    stage_close(&call->stage);
    call_release_held(call);
    return span_end(step.columns);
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
    for (int64_t first = 0; first < product.c.columns;)
        first = run_pass(call, &product, first);
}
