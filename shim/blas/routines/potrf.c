/* Cholesky, left-looking over column blocks. The other triangle is never written. */
#include "shim/blas/routines/internal.h"

const struct kernel potrf_kernel = {.name = "potrf"};

static void read_potrf(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    const int64_t order = problem->m = problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = volume(order, order, order) / 3;
}

/* Returns INFO. */
static int64_t factor_resident(struct call *call, char uplo, struct view a)
{
    int64_t info = 0;
    kernel_run(call, &potrf_kernel,
               ARGUMENTS(&uplo, &a.rows, a.base, &a.leading, &info, FLAG_LENGTH));
    call_advance(call, volume(a.rows, a.rows, a.rows) / 3);
    return integer_get(call, &info, 0);
}

static void subtract_square(struct call *call, char uplo, struct operand a, struct view diagonal)
{
    if (operand_columns(a) > 0)
        kernel_rank_update(call, &herk_kernel, uplo, &call->element->minus_one, a,
                           &call->element->one, diagonal);
}

/* A = L*L'. The block is the columns from their diagonal down. */
static int64_t factor_lower(struct call *call, struct view a, struct span columns)
{
    const struct span rows = span_between(columns.first, a.rows);
    const struct span top = {0, columns.count};
    const struct span rest = span_between(columns.count, rows.count);
    const struct view block = resident(call, view_part(a, rows, columns), USE_UPDATE);
    const struct panel_walk left = {.matrix = view_part(a, rows, (struct span){0, columns.first})};
    for (struct panel panel = {0}; next_panel(call, &left, &panel);) {
        const struct view level = view_rows(panel.view, top);
        subtract_square(call, 'L', as_stored(level), view_rows(block, top));
        kernel_subtract(call, as_stored(view_rows(panel.view, rest)), (struct operand){level, 'C'},
                        view_rows(block, rest));
    }
    const int64_t info = factor_resident(call, 'L', view_rows(block, top));
    if (info == 0)
        kernel_solve(call, (struct triangular){'R', 'L', 'C', 'N'}, &call->element->one,
                     view_rows(block, top), view_rows(block, rest));
    block_store_triangle(call, (struct triangle){'L', 0});
    return info;
}

/* A = U'*U. The block is the columns from the top down to their diagonal. */
static int64_t factor_upper(struct call *call, struct view a, struct span columns)
{
    const struct span done = {0, columns.first};
    const struct view block =
        resident(call, view_part(a, (struct span){0, span_end(columns)}, columns), USE_UPDATE);
    solve_streamed(call, (struct triangular){'L', 'U', 'C', 'N'}, view_part(a, done, done),
                   view_rows(block, done));
    subtract_square(call, 'U', (struct operand){view_rows(block, done), 'C'},
                    view_rows(block, columns));
    const int64_t info = factor_resident(call, 'U', view_rows(block, columns));
    block_store_triangle(call, (struct triangle){'U', columns.first});
    return info;
}

bool run_potrf(struct call *call, const struct problem *problem)
{
    const struct view a = problem->a;
    const struct block_needs needs = block_needs_of(a, a);
    int64_t info = 0;
    for (struct span span = {0}; info == 0 && next_block(call, &needs, a.columns, &span);) {
        info = (problem->uplo == 'L' ? factor_lower : factor_upper)(call, a, span);
        info += info > 0 ? span.first : 0;
    }
    integer_set(call, problem->info, 0, info);
    return true;
}

DEFINE_ROUTINE(potrf, read_potrf, run_potrf, .signature = "UPLO N A LDA INFO",
               .kernels = {POTRF_KERNELS}, .is_lapack = true);
