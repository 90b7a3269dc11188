#include "shim/blas/loops/loops.h"

/* The panel that follows `done` columns of the walk. */
static struct panel panel_after(const struct call *call, const struct panel_walk *walk,
                                int64_t done)
{
    const struct view matrix = walk->matrix;
    if (done == matrix.columns)
        return (struct panel){0};
    const int64_t width =
        merged_width(call, panel_width(call, matrix), max_i64(matrix.rows, matrix.columns));
    struct panel panel = {.columns = {done, min_i64(width, matrix.columns - done)}};
    if (walk->backward)
        panel.columns = span_mirrored(panel.columns, matrix.columns);
    panel.rows = triangle_rows(walk->uplo, panel.columns, matrix.rows);
    panel.view = view_part(matrix, panel.rows, panel.columns);
    return panel;
}

static int64_t columns_done(const struct panel_walk *walk, const struct panel *panel)
{
    if (panel->columns.count == 0)
        return 0;
    return span_end(walk->backward ? span_mirrored(panel->columns, walk->matrix.columns)
                                   : panel->columns);
}

bool next_panel(struct call *call, const struct panel_walk *walk, struct panel *panel)
{
    *panel = panel_after(call, walk, columns_done(walk, panel));
    if (panel->columns.count == 0)
        return false;
    const struct panel ahead = panel_after(call, walk, columns_done(walk, panel));
    panel->view = stream_take(&call->stage, &call->stage.left, panel->view, ahead.view);
    return true;
}

struct panel_parts panel_parts_of(const struct panel_walk *walk, const struct panel *panel)
{
    const bool lower = walk->uplo == 'L';
    const int64_t width = panel->columns.count, rest = panel->rows.count - width;
    return (struct panel_parts){
        .diagonal = view_rows(panel->view, (struct span){lower ? 0 : rest, width}),
        .beside = view_rows(panel->view, (struct span){lower ? width : 0, rest}),
        .beside_rows = {lower ? span_end(panel->columns) : 0, rest}};
}

/* A stored column either carries one part of B to the rest, or gathers the rest into one. */
static bool columns_carry(struct triangular how)
{
    return (how.side == 'L') == (how.transpose == 'N');
}

void solve_streamed(struct call *call, struct triangular how, struct view a, struct view b)
{
    const bool carries = columns_carry(how);
    const union scalar *minus = &call->element->minus_one;
    const struct panel_walk walk = {a, how.uplo, .backward = (how.uplo == 'L') != carries};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);) {
        const struct panel_parts parts = panel_parts_of(&walk, &panel);
        const struct operand beside = {parts.beside, how.transpose};
        const struct view own = view_paired(how.side, b, panel.columns);
        const struct view others = view_paired(how.side, b, parts.beside_rows);
        if (!carries)
            kernel_add_product(call, how.side, minus, beside, others, own);
        kernel_solve(call, how, &call->element->one, parts.diagonal, own);
        if (carries)
            kernel_add_product(call, how.side, minus, beside, own, others);
    }
}

void multiply_streamed(struct call *call, struct triangular how, struct view a, struct view b)
{
    const bool carries = columns_carry(how);
    const union scalar *plus = &call->element->one;
    const struct panel_walk walk = {a, how.uplo, .backward = (how.uplo == 'L') == carries};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);) {
        const struct panel_parts parts = panel_parts_of(&walk, &panel);
        const struct operand beside = {parts.beside, how.transpose};
        const struct view own = view_paired(how.side, b, panel.columns);
        const struct view others = view_paired(how.side, b, parts.beside_rows);
        if (carries)
            kernel_add_product(call, how.side, plus, beside, own, others);
        kernel_multiply_triangular(call, how, parts.diagonal, own);
        if (!carries)
            kernel_add_product(call, how.side, plus, beside, others, own);
    }
}
