#include "shim/blas/engine/panels.h"

#include "shim/blas/engine/blocks.h"

/* The panel that follows `done` columns of the walk. */
static struct panel panel_after(const struct call *call, const struct panel_walk *walk,
                                int64_t done)
{
    const struct view matrix = walk->matrix;
    if (done == matrix.columns)
        return (struct panel){0};
    int64_t width = panel_width(call, matrix);
    width *= dry_run_merged_parts(call->dry, width, max_i64(matrix.rows, matrix.columns));
    struct panel panel = {.columns = {done, min_i64(width, matrix.columns - done)}};
    if (walk->backward)
        panel.columns = span_mirrored(panel.columns, matrix.columns);
    panel.rows = span_between(walk->uplo == 'L' ? panel.columns.first : 0,
                              walk->uplo == 'U' ? span_end(panel.columns) : matrix.rows);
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

/* The rows of B that a left solve pairs with these rows of A; or its columns, for a right one. */
static struct view paired(struct triangular how, struct view b, struct span span)
{
    return how.side == 'L' ? view_rows(b, span) : view_columns(b, span);
}

/* target := target - A*solved, or target - solved*A */
static void eliminate(struct call *call, struct triangular how, struct view a, struct view solved,
                      struct view target)
{
    const struct operand applied = {a, how.transpose};
    if (how.side == 'L')
        kernel_subtract(call, applied, as_stored(solved), target);
    else
        kernel_subtract(call, as_stored(solved), applied, target);
}

void solve_streamed(struct call *call, struct triangular how, struct view a, struct view b)
{
    /* A stored column either carries one solved part to the rest, or gathers the rest into one. */
    const bool carries = (how.side == 'L') == (how.transpose == 'N');
    const bool lower = how.uplo == 'L';
    const struct panel_walk walk = {a, how.uplo, .backward = lower != carries};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);) {
        const int64_t width = panel.columns.count;
        const int64_t rest = panel.rows.count - width;
        const struct view diagonal = view_rows(panel.view, (struct span){lower ? 0 : rest, width});
        const struct view beside = view_rows(panel.view, (struct span){lower ? width : 0, rest});
        const struct view own = paired(how, b, panel.columns);
        const struct view others =
            paired(how, b, (struct span){lower ? span_end(panel.columns) : 0, rest});
        if (!carries)
            eliminate(call, how, beside, others, own);
        kernel_solve(call, how, &call->element->one, diagonal, own);
        if (carries)
            eliminate(call, how, beside, own, others);
    }
}
