#include "shim/blas/loops/loops.h"

void copy_streamed(struct call *call, struct view to, struct operand from)
{
    const struct panel_walk walk = {.matrix = from.stored};
    for (struct panel panel = {0}; !view_is_empty(to) && next_panel(call, &walk, &panel);)
        entries_copy(
            call, from.flag == 'N' ? view_columns(to, panel.columns) : view_rows(to, panel.columns),
            (struct operand){panel.view, from.flag});
}

/* A transposed copy is split across its longer side, so that neither end moves in slivers. */
void copy_by_blocks(struct call *call, struct view to, struct operand from)
{
    const bool in_rows = from.flag != 'N' && to.rows > to.columns;
    const struct span all = {0, in_rows ? to.columns : to.rows};
    const struct block_needs needs = {
        .rows = all.count,
        .bytes_per_column = to.is_staged ? mul_u64((uint64_t)all.count, to.element_bytes) : 0,
        .factor = from.stored};
    stage_reopen(&call->stage, to);
    for (struct span span = {0};
         all.count > 0 && next_block(call, &needs, in_rows ? to.rows : to.columns, &span);) {
        const struct span rows = in_rows ? span : all, columns = in_rows ? all : span;
        copy_streamed(call, resident(call, view_part(to, rows, columns), USE_OVERWRITE),
                      operand_part(from, rows, columns));
        block_store(call);
    }
}

/* Copies the triangle's part of some columns, which stream past, into a resident block. */
static void copy_triangle_streamed(struct call *call, struct triangle part, struct view to,
                                   struct view from)
{
    const struct panel_walk walk = {.matrix = from};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);)
        entries_copy_triangle(call,
                              (struct triangle){part.uplo, part.diagonal_row + panel.columns.first},
                              view_columns(to, panel.columns), panel.view);
}

void copy_triangle_by_blocks(struct call *call, char uplo, struct view to, struct view from)
{
    const struct block_needs needs = block_needs_of(to, from);
    stage_reopen(&call->stage, (struct view){0});
    for (struct span span = {0}; next_block(call, &needs, to.columns, &span);) {
        const struct span rows = triangle_rows(uplo, span, to.rows);
        const struct triangle part = {uplo, span.first - rows.first};
        copy_triangle_streamed(call, part, resident(call, view_part(to, rows, span), USE_OVERWRITE),
                               view_part(from, rows, span));
        block_store_triangle(call, part);
    }
}

void fill_hermitian_by_blocks(struct call *call, char uplo, struct view to, struct view from)
{
    const struct block_needs needs = block_needs_of(to, from);
    stage_reopen(&call->stage, to);
    for (struct span span = {0}; next_block(call, &needs, to.columns, &span);) {
        const struct view block = resident(call, view_columns(to, span), USE_OVERWRITE);
        const struct span stored = triangle_rows(uplo, span, to.rows);
        const struct span mirrored =
            uplo == 'L' ? span_between(0, span.first) : span_between(span_end(span), to.rows);
        copy_streamed(call, view_rows(block, stored), as_stored(view_part(from, stored, span)));
        entries_mirror(call, uplo, view_rows(block, span));
        copy_streamed(call, view_rows(block, mirrored),
                      (struct operand){view_part(from, span, mirrored), 'C'});
        block_store(call);
    }
}

void clear_by_blocks(struct call *call, struct view a)
{
    const struct block_needs needs = block_needs_of(a, (struct view){0});
    stage_reopen(&call->stage, a);
    for (struct span span = {0}; a.rows > 0 && next_block(call, &needs, a.columns, &span);) {
        entries_clear(call, resident(call, view_columns(a, span), USE_OVERWRITE));
        block_store(call);
    }
}

void scale_by_blocks(struct call *call, double factor, struct view a)
{
    if (factor == 1 || view_is_empty(a))
        return;
    const struct block_needs needs = block_needs_of(a, (struct view){0});
    union scalar by = call->element->zero;
    real_set(call->element, &by, 0, factor);
    stage_reopen(&call->stage, a);
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        kernel_scale(call, &by, resident(call, view_columns(a, span), USE_UPDATE));
        block_store(call);
    }
}

double largest_by_panels(struct call *call, struct view a)
{
    double largest = 0;
    if (view_is_empty(a))
        return largest;
    lease_panels(call, a);
    const struct panel_walk walk = {.matrix = a};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);)
        largest = larger_or_nan(largest, entries_largest(call, panel.view));
    return largest;
}
