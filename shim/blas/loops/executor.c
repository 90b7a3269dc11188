#include "shim/blas/loops/internal.h"

/* A part of A or B is empty if there is no term, or the term has no rows. */
static struct operand part_of_a(const struct product *product, const struct term *term)
{
    return term && term->rows.count ? operand_part(product->a, term->rows, term->depth)
                                    : (struct operand){0};
}

static struct operand part_of_b(const struct product *product, const struct term *term)
{
    return term && term->rows.count ? operand_part(product->b, term->depth, term->columns)
                                    : (struct operand){0};
}

/* One operand on its way in. */
struct feed {
    struct stream *stream;
    struct operand wanted;
    struct view next;
};

/* `part`, counted from the start of `whole`. */
static struct span inside(struct span part, struct span whole)
{
    return (struct span){part.first - whole.first, part.count};
}

/*
 * Sets the A and B of `update` to resident copies for the step, and starts on those that come after
 * them. One operand comes a slice at a time. The other comes a panel at a time, and so has all of
 * this panel's slices for its next to arrive in.
 */
static void take_operands(const struct executor *executor, const struct step *step,
                          const struct step *next, struct product *update)
{
    const struct product *product = executor->product;
    struct stage *stage = &executor->call->stage;
    const struct term *next_slice = next ? &next->slice : NULL;
    const struct term *following_panel =
        next && step->ends_panel ? &next->panel : &step->next_panel;
    const bool slices_a = executor->call->tiles.slicing == SLICING_A_BY_DEPTH;
    const struct term *a_term = slices_a ? &step->slice : &step->panel;
    const struct term *b_term = slices_a ? &step->panel : &step->slice;
    struct feed a = {&stage->left, part_of_a(product, a_term),
                     part_of_a(product, slices_a ? next_slice : following_panel).stored};
    struct feed b = {&stage->right, part_of_b(product, b_term),
                     part_of_b(product, slices_a ? following_panel : next_slice).stored};
    struct feed *sliced = slices_a ? &a : &b;
    struct feed *whole = slices_a ? &b : &a;

    stream_fetch(stage, whole->stream, whole->wanted.stored, whole->next);
    sliced->wanted.stored = stream_take(stage, sliced->stream, sliced->wanted.stored, sliced->next);
    whole->wanted.stored = stream_take(stage, whole->stream, whole->wanted.stored, whole->next);

    const struct term *slice = &step->slice;
    update->a = operand_part(a.wanted, inside(slice->rows, a_term->rows),
                             inside(slice->depth, a_term->depth));
    update->b = operand_part(b.wanted, inside(slice->depth, b_term->depth),
                             inside(slice->columns, b_term->columns));
}

static struct slot *slot_of(const struct executor *executor, unsigned tile)
{
    return &executor->call->stage.result.slots[executor->call->tiles.overlaps_c ? tile % 2 : 0];
}

static void begin_tile(const struct executor *executor, unsigned tile, const struct step *step)
{
    const struct product *product = executor->product;
    slot_begin(&executor->call->stage, slot_of(executor, tile),
               view_part(product->c, step->panel.rows, step->panel.columns),
               product_reads_c(executor->call, product), executor->call->tiles.c_padding);
}

static void update_tile(struct call *call, struct view tile, void *step)
{
    (void)tile;
    const struct product *update = step;
    update->update(call, update);
}

/* `next` is NULL for the last step. */
static void run_step(struct executor *executor, const struct step *step, const struct step *next)
{
    struct call *call = executor->call;
    struct slot *tile = slot_of(executor, executor->tiles_done);
    const bool changes_tile = next && next->starts_tile;
    const struct span columns = inside(step->slice.columns, step->panel.columns);
    struct product update = *executor->product;

    call->stage.block_repeats = call->stage.panel_repeats = step->repeats;
    take_operands(executor, step, next, &update);
    if (changes_tile && call->tiles.overlaps_c)
        begin_tile(executor, executor->tiles_done + 1, next);
    if (step->starts_tile)
        slot_wait(&call->stage, tile);
    update.c = view_columns(tile->local, columns);
    if (!step->is_first_update)
        update.beta = call->element->one;
    update.diagonal_row = step->slice.columns.first - step->slice.rows.first;
    compute(call, update_tile, update.c, &update);
    if (step->is_last_update)
        slot_store(&call->stage, tile, columns,
                   (struct triangle){update.uplo, update.diagonal_row});
    if (changes_tile && !call->tiles.overlaps_c)
        begin_tile(executor, executor->tiles_done + 1, next);
    executor->tiles_done += changes_tile;
}

void executor_issue(struct executor *executor, const struct step *step)
{
    if (executor->has_pending)
        run_step(executor, &executor->pending, step);
    else
        begin_tile(executor, 0, step);
    executor->pending = *step;
    executor->has_pending = true;
}

void executor_finish(struct executor *executor)
{
    if (executor->has_pending)
        run_step(executor, &executor->pending, NULL);
    stage_close(&executor->call->stage);
}
