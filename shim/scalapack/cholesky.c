/* Cholesky, left-looking over column blocks. The other triangle is never written. */
#include "shim/scalapack/internal.h"

/* A = L*L'. The block is the columns from their diagonal down. */
static int factor_lower(struct team *team, struct span columns)
{
    const struct matrix *a = &team->request.a;
    const struct team_walk left = {axis_from(a->rows, columns.first), {0, columns.first}, 0, false};
    const struct matrix block = team_load(team, a, left.rows, columns);
    const struct span top = {0, columns.count};
    const struct span rest = axis_from(block.rows, top.count);
    for (struct team_panel panel = {0}; team_next_panel(team, &left, &panel);) {
        const struct part level = part_rows(&panel.copy, top);
        pblas_subtract_square(team, 'L', 'N', level, part_rows(&block, top));
        pblas_subtract(team, 'N', part_rows(&panel.copy, rest), 'C', level,
                       part_rows(&block, rest));
    }
    const int info = pblas_cholesky(team, 'L', part_rows(&block, top));
    if (info == 0)
        pblas_solve(team, "RLCN", part_rows(&block, top), part_rows(&block, rest));
    team_store_triangle(team, &block, 'L', 0);
    return info;
}

/* A = U'*U. The block is the columns from the top down to their diagonal. */
static int factor_upper(struct team *team, struct span columns)
{
    const struct span done = {0, columns.first};
    const struct team_walk left = {done, done, 'U', false};
    const struct matrix block =
        team_load(team, &team->request.a, (struct span){0, span_end(columns)}, columns);
    for (struct team_panel panel = {0}; team_next_panel(team, &left, &panel);) {
        const struct span above = {0, panel.columns.first};
        const struct part level = part_rows(&block, panel.columns);
        pblas_subtract(team, 'C', part_rows(&panel.copy, above), 'N', part_rows(&block, above),
                       level);
        pblas_solve(team, "LUCN", part_rows(&panel.copy, panel.columns), level);
    }
    pblas_subtract_square(team, 'U', 'C', part_rows(&block, done), part_rows(&block, columns));
    const int info = pblas_cholesky(team, 'U', part_rows(&block, columns));
    team_store_triangle(team, &block, 'U', columns.first);
    return info;
}

int team_potrf(struct team *team)
{
    int info = 0;
    for (struct span span = {0}; info == 0 && team_next_block(team, &team->request.a, &span);) {
        info = (team->request.uplo == 'L' ? factor_lower : factor_upper)(team, span);
        info += info > 0 ? (int)span.first : 0;
    }
    return info;
}
