/*
 * LU with partial pivoting, left-looking: each block of full columns is brought up to date by the
 * blocks before it, and then factored. An earlier block is applied as it was stored, with its own
 * row swaps only; the later swaps reach it at the end. So rows are swapped only in resident blocks.
 */
#include "shim/scalapack/internal.h"

/* `target` starts at `first_row` of A. */
static void swap_rows(const struct team *team, struct span swaps, struct part target,
                      int64_t first_row)
{
    for (int64_t row = swaps.first; row < span_end(swaps); row++)
        pblas_swap_rows(team, target, row - first_row, team->swaps[row] - first_row);
}

static struct part with_rows(struct part part, struct span rows)
{
    part.rows = rows;
    return part;
}

/* target := inverse(L)*target, as far as these columns of L go */
static void eliminate_down(struct team *team, struct span columns, struct part target)
{
    const struct team_walk walk = {target.rows, columns, 'L', false};
    for (struct team_panel panel = {0}; team_next_panel(team, &walk, &panel);) {
        const struct span top = {0, panel.columns.count};
        const struct part solved = with_rows(target, panel.columns);
        pblas_solve(team, "LLNU", part_rows(&panel.copy, top), solved);
        pblas_subtract(team, 'N', part_rows(&panel.copy, axis_from(panel.copy.rows, top.count)),
                       'N', solved,
                       with_rows(target, span_between(span_end(panel.columns), target.rows.count)));
    }
}

/* target := inverse(U)*target */
static void eliminate_up(struct team *team, struct part target)
{
    const struct team_walk walk = {target.rows, target.rows, 'U', true};
    for (struct team_panel panel = {0}; team_next_panel(team, &walk, &panel);) {
        const struct span above = {0, panel.columns.first};
        const struct part solved = with_rows(target, panel.columns);
        pblas_solve(team, "LUNN", part_rows(&panel.copy, panel.columns), solved);
        pblas_subtract(team, 'N', part_rows(&panel.copy, above), 'N', solved,
                       with_rows(target, above));
    }
}

/* A pivot is known only to the ranks that have its row. The others offer 0. */
static void share_pivots(struct team *team, struct span step)
{
    const struct request *request = &team->request;
    for (int64_t row = step.first; row < span_end(step); row++) {
        if (!axis_owns(request->a.rows, row))
            continue;
        int *pivot = &request->pivots[axis_local(request->a.rows, row)];
        team->swaps[row] = *pivot - 1;
        *pivot += (int)request->a_first_row;
    }
    opening_begin(OPENING_FOR_LIBRARY);
    team->library->greatest(request->grid.context, "Column", " ", (int)step.count, 1,
                            &team->swaps[step.first], (int)step.count, NULL, NULL, -1, -1, -1);
    opening_end();
}

static struct span step_of(const struct team *team, int64_t index)
{
    return span_between(index > 0 ? team->block_ends[index - 1] : 0, team->block_ends[index]);
}

/* Later swaps move only the rows below a block's own pivots, so only those are loaded. */
static void apply_later_swaps(struct team *team, int64_t step_count)
{
    const struct matrix *a = &team->request.a;
    int64_t end = team->block_ends[step_count - 1];
    while (end > 0 && team->swaps[end - 1] == end - 1)
        end--;
    for (int64_t index = 0; team->block_ends[index] < end; index++) {
        const struct span swaps = span_between(team->block_ends[index], end);
        const struct matrix below =
            matrix_part(a, axis_from(a->rows, swaps.first), step_of(team, index));
        for (struct span span = {0}; team_next_block(team, &below, &span);) {
            const struct matrix block = team_load(team, &below, axis_all(below.rows), span);
            swap_rows(team, swaps, part_rows(&block, axis_all(block.rows)), swaps.first);
            team_store(team, &block, 0);
        }
    }
}

int team_getrf(struct team *team)
{
    const struct matrix *a = &team->request.a;
    int64_t step_count = 0;
    int info = 0;
    stage_open(&team->call.stage, a->local);
    for (struct span span = {0}; team_next_block(team, a, &span);) {
        const struct matrix block = team_load(team, a, axis_all(a->rows), span);
        const struct part all = part_rows(&block, axis_all(a->rows));
        for (int64_t index = 0; index < step_count; index++) {
            swap_rows(team, step_of(team, index), all, 0);
            eliminate_down(team, step_of(team, index), all);
        }
        const struct span step = span_common(span, axis_all(a->rows));
        if (step.count > 0) {
            const int singular_at = pblas_lu(team, with_rows(all, axis_from(a->rows, step.first)),
                                             team->request.pivots);
            if (info == 0 && singular_at > 0)
                info = (int)step.first + singular_at;
            share_pivots(team, step);
            team->block_ends[step_count++] = span_end(step);
        }
        team_store(team, &block, 0);
    }
    apply_later_swaps(team, step_count);
    return info;
}

/* A singular matrix leaves B as it was. */
int team_gesv(struct team *team)
{
    const struct matrix *b = &team->request.b;
    const struct span rows = axis_all(b->rows);
    const int info = team_getrf(team);
    stage_open(&team->call.stage, (struct view){0});
    for (struct span span = {0}; info == 0 && team_next_block(team, b, &span);) {
        const struct matrix block = team_load(team, b, rows, span);
        const int64_t first = span.first == 0 ? team->request.b_first_column : 0;
        const struct part sides = {&block, rows, span_between(first, span.count)};
        swap_rows(team, rows, sides, 0);
        eliminate_down(team, rows, sides);
        eliminate_up(team, sides);
        team_store(team, &block, first);
    }
    return info;
}
