#include "shim/blas/engine/product.h"

#include "config/settings.h"
#include "shim/blas/engine/blocks.h"
#include "shim/blas/engine/cost.h"
#include "shim/blas/engine/sweep.h"

/* The rounds of each loop that a dry run makes. Those that a triangle makes unequal need more. */
enum { BLOCK_SAMPLES = 64, ROW_SAMPLES = 12, EQUAL_SAMPLES = 1 };

/* How far each loop moves on from a step. Only a dry run has any but 1. */
struct strides {
    int64_t block, row_cut, panel, slice_cut;
};

/* One slice of one panel's contribution to one tile: a call of the BLAS. */
struct step {
    struct span rows, columns, depth;
    struct span slice_columns, slice_depth; /* the tile's and the panel's, unless they are sliced */
    bool ends_panel;
    int64_t tile;      /* counted over the pass */
    int64_t row_cut;   /* counted within the column block, in the order that they are visited */
    int64_t panel;     /* counted within the tile, likewise */
    int64_t slice_cut; /* counted within the panel */
    int64_t block;
    struct strides strides;
};

struct pass {
    struct product product;
    struct product_tiles tiles;
    int64_t panels; /* for each tile */
    const struct dry_run *dry;
};

static int64_t count_cuts(int64_t total, int64_t most)
{
    const uint64_t size = even_part((uint64_t)total, (uint64_t)most);
    return size ? (int64_t)divide_up((uint64_t)total, size) : 1;
}

static struct span cut_of(struct span whole, int64_t most, int64_t index, bool backward)
{
    const int64_t size = (int64_t)even_part((uint64_t)whole.count, (uint64_t)most);
    const int64_t cuts = count_cuts(whole.count, most);
    if (index >= cuts)
        return (struct span){0};
    const int64_t first = whole.first + size * (backward ? cuts - 1 - index : index);
    return span_between(first, min_i64(first + size, span_end(whole)));
}

static struct strides strides_from(const struct pass *pass, const struct step *step, int64_t rows)
{
    if (!pass->dry)
        return (struct strides){1, 1, 1, 1};
    const struct product_tiles *tiles = &pass->tiles;
    const int64_t blocks = step->block + count_cuts(pass->product.c.columns - step->columns.first,
                                                    step->columns.count);
    const struct span sliced = tiles->slicing == SLICING_B_BY_COLUMNS ? step->columns : step->depth;
    const int64_t slices =
        tiles->slicing == SLICING_NONE ? 1 : count_cuts(sliced.count, (int64_t)tiles->slice);
    return (struct strides){dry_run_stride(pass->dry, step->block, blocks, BLOCK_SAMPLES),
                            dry_run_stride(pass->dry, step->row_cut,
                                           count_cuts(rows, (int64_t)tiles->rows), ROW_SAMPLES),
                            dry_run_stride(pass->dry, step->panel, pass->panels, EQUAL_SAMPLES),
                            dry_run_stride(pass->dry, step->slice_cut, slices, EQUAL_SAMPLES)};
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
    step->strides = strides_from(pass, step, rows.count);
    step->slice_columns = step->columns;
    step->slice_depth = step->depth;
    step->ends_panel = true;
    if (pass->tiles.slicing == SLICING_NONE)
        return;
    const int64_t most = (int64_t)pass->tiles.slice;
    struct span *slice =
        pass->tiles.slicing == SLICING_B_BY_COLUMNS ? &step->slice_columns : &step->slice_depth;
    step->ends_panel = cut_of(*slice, most, step->slice_cut + 1, false).count == 0;
    *slice = cut_of(*slice, most, step->slice_cut, step->tile % 2);
}

/* Narrower blocks would each cost a pass over A, where shallower panels might have done. */
static bool tiles_no_longer_fit(const struct call *call, const struct pass *pass,
                                const struct budget *budget, int64_t columns_left)
{
    const uint64_t bytes =
        estimate_bytes(&pass->tiles.estimate, min_u64(call->pass_columns, (uint64_t)columns_left));
    return bytes > budget->selected_bytes && bytes <= call->pass_budget_bytes;
}

static bool start_block(struct call *call, const struct pass *pass, struct step *step)
{
    const int64_t first = step->columns.first + step->strides.block * step->columns.count;
    const int64_t columns_left = pass->product.c.columns - first;
    if (columns_left == 0 || sweep_is_worthwhile(call, &pass->product, first))
        return false;
    const struct budget budget = call_budget(call, 0);
    if (pass_is_outdated(call, &budget) || tiles_no_longer_fit(call, pass, &budget, columns_left))
        return false;
    step->columns =
        (struct span){first, lease_block(call, &pass->tiles.estimate, columns_left, TILE_FLOOR)};
    step->row_cut = 0;
    step->block += step->strides.block;
    return true;
}

/* Within the column block. Past its end, the step has no rows. */
static void advance(const struct pass *pass, struct step *step, bool to_next_panel)
{
    step->slice_cut = to_next_panel ? 0 : step->slice_cut + step->strides.slice_cut;
    step->panel += to_next_panel ? step->strides.panel : 0;
    if (step->panel == pass->panels) {
        step->panel = 0;
        step->tile += step->strides.row_cut;
        step->row_cut += step->strides.row_cut;
    }
    place_step(pass, step);
}

/* False at the end of the pass. */
static bool next_step(struct call *call, const struct pass *pass, struct step *step)
{
    advance(pass, step, step->ends_panel);
    if (step->rows.count == 0 && !start_block(call, pass, step))
        return false;
    place_step(pass, step);
    return true;
}

/* The depth that is loaded for the operand that `slicing` would cut. */
static struct span loaded_depth(const struct pass *pass, const struct step *step,
                                enum slicing slicing)
{
    return pass->tiles.slicing == slicing ? step->slice_depth : step->depth;
}

/* What has to be resident for the step. With no step, or one with no rows, the views are empty. */
static struct product part_of(const struct pass *pass, const struct step *step)
{
    if (!step || step->rows.count == 0)
        return (struct product){0};
    struct product part = pass->product;
    part.a = operand_part(part.a, step->rows, loaded_depth(pass, step, SLICING_A_BY_DEPTH));
    part.b =
        operand_part(part.b, loaded_depth(pass, step, SLICING_B_BY_DEPTH), step->slice_columns);
    part.c = view_part(part.c, step->rows, step->columns);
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
    slot_begin(&call->stage, slot_for(call, pass, step), part_of(pass, step).c,
               reads_c(call, &pass->product), pass->tiles.c_padding);
}

/* One operand on its way in. */
struct feed {
    struct stream *stream;
    struct view *wanted;
    struct view next;
};

/* Makes the part's A and B resident, and starts on those that come after them. */
static void take_operands(struct stage *stage, const struct pass *pass, const struct step *step,
                          const struct step *next, struct product *part)
{
    /* The operand that is not sliced has all of this panel's slices for its next to arrive in. */
    struct step next_panel = *step;
    advance(pass, &next_panel, true);
    const struct product soon = part_of(pass, next);
    const struct product later = step->ends_panel ? soon : part_of(pass, &next_panel);
    const bool slices_a = pass->tiles.slicing == SLICING_A_BY_DEPTH;
    const struct feed a = {&stage->left, &part->a.stored, (slices_a ? soon : later).a.stored};
    const struct feed b = {&stage->right, &part->b.stored, (slices_a ? later : soon).b.stored};
    const struct feed sliced = slices_a ? a : b;
    const struct feed whole = slices_a ? b : a;
    stream_fetch(stage, whole.stream, *whole.wanted, whole.next);
    *sliced.wanted = stream_take(stage, sliced.stream, *sliced.wanted, sliced.next);
    *whole.wanted = stream_take(stage, whole.stream, *whole.wanted, whole.next);
}

/* `part`, counted from the start of `whole`. */
static struct span inside(struct span part, struct span whole)
{
    return (struct span){part.first - whole.first, part.count};
}

/* How many other steps this one stands for. */
static uint64_t repeats_of(struct strides strides)
{
    return mul_u64(volume(strides.block, strides.row_cut, strides.panel),
                   (uint64_t)strides.slice_cut) -
           1;
}

/* `next` is NULL for the last step. Its operands load while this one computes. */
static void run_step(struct call *call, const struct pass *pass, const struct step *step,
                     const struct step *next)
{
    struct stage *stage = &call->stage;
    struct product part = part_of(pass, step);
    struct slot *slot = slot_for(call, pass, step);
    const bool last_panel = step->panel == pass->panels - 1;
    const bool ends_tile = last_panel && step->ends_panel;
    const bool by_columns = pass->tiles.slicing == SLICING_B_BY_COLUMNS;
    const int64_t diagonal_row = step->slice_columns.first - step->rows.first;
    const struct span columns = inside(step->slice_columns, step->columns);

    if (call->dry)
        call->dry->block_repeats = call->dry->panel_repeats = repeats_of(step->strides);
    take_operands(stage, pass, step, next, &part);
    if (ends_tile && next && pass->tiles.overlaps_c)
        begin_tile(call, pass, next);
    part.a = operand_part(part.a, (struct span){0, step->rows.count},
                          inside(step->slice_depth, loaded_depth(pass, step, SLICING_A_BY_DEPTH)));
    part.b = operand_part(part.b,
                          inside(step->slice_depth, loaded_depth(pass, step, SLICING_B_BY_DEPTH)),
                          (struct span){0, columns.count});
    if (step->panel == 0 && step->slice_cut == 0)
        slot_wait(stage, slot);
    part.c = view_columns(slot->local, columns);
    if (step->panel > 0 || (step->slice_cut > 0 && !by_columns))
        part.beta = call->element->one;
    if (!call->dry)
        part.update(call, &part, diagonal_row);
    if (ends_tile || (last_panel && by_columns))
        slot_store(stage, slot, columns, (struct triangle){part.uplo, diagonal_row});
    if (ends_tile && next && !pass->tiles.overlaps_c)
        begin_tile(call, pass, next);
}

static struct operand_traits traits_of(const struct call *call, struct operand operand)
{
    const struct view view = operand.stored;
    return (struct operand_traits){.spilled = view.on_disk && !view_is_empty(view),
                                   .transposed = operand.flag != 'N',
                                   .span_bytes = footprint_of(call, view)};
}

/* Plans the columns from `first` on, and leases their first block. */
static struct step start_pass(struct call *call, struct pass *pass, int64_t first)
{
    struct product *product = &pass->product;
    const struct product_shape shape = {.m = (uint64_t)product->c.rows,
                                        .n = (uint64_t)(product->c.columns - first),
                                        .k = (uint64_t)operand_columns(product->a),
                                        .type = call->element->letter,
                                        .a = traits_of(call, product->a),
                                        .b = traits_of(call, product->b),
                                        .c = traits_of(call, as_stored(product->c)),
                                        .reads_c = reads_c(call, product)};
    const struct view views[] = {product->a.stored, product->b.stored, product->c};
    const struct machine machine = cost_machine(call, views, sizeof views / sizeof *views);
    call->pass_columns = 0;
    const struct budget budget = call_budget(call, 0);
    pass->tiles =
        product_tiles_plan(&shape, call->cost, &machine, budget_less_spare(budget.selected_bytes),
                           settings()->block_columns);
    struct step step = {
        .columns = {first, lease_block(call, &pass->tiles.estimate, (int64_t)shape.n, TILE_FLOOR)}};
    pass->panels = count_cuts((int64_t)shape.k, (int64_t)pass->tiles.depth);
    call->detail.tile_rows = pass->tiles.rows;
    const bool has_panels = shape.a.spilled || shape.b.spilled || shape.c.spilled;
    note_tiling(call,
                (struct tiling){even_part(shape.m, pass->tiles.rows), (uint64_t)step.columns.count,
                                has_panels ? even_part(shape.k, pass->tiles.depth) : 0,
                                pass->tiles.slicing});
    if (call->dry)
        call->dry->product = pass->tiles;
    if (pass->tiles.pins_a)
        call_pin(call, &product->a.stored);
    if (pass->tiles.pins_b)
        call_pin(call, &product->b.stored);
    place_step(pass, &step);
    return step;
}

/* Returns the first column that is left, if the budget changed enough to call for a new pass. */
static int64_t run_pass(struct call *call, const struct product *whole, int64_t first)
{
    struct pass pass = {.product = *whole, .dry = call->dry};
    struct step step = start_pass(call, &pass, first);
    begin_tile(call, &pass, &step);
    for (bool more = true; more;) {
        struct step next = step;
        more = next_step(call, &pass, &next);
        run_step(call, &pass, &step, more ? &next : NULL);
        step = next;
    }
    stage_close(&call->stage);
    call_unpin_all(call);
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
    sweep_gather(call, &product);
    int64_t first = 0;
    while (first < product.c.columns && !sweep_is_worthwhile(call, &product, first))
        first = run_pass(call, &product, first);
    if (first < product.c.columns)
        multiply_in_sweep(call, &product, first);
}
