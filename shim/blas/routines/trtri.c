/*
 * The inverse of a triangle, and potri's inverse from a Cholesky factor. In each loop, a block of
 * columns needs only itself and the columns that are still as they were given.
 */
#include "shim/blas/routines/internal.h"

const struct kernel trtri_kernel = {.name = "trtri"};

static void read_triangle(struct reader *reader, struct problem *problem)
{
    const int64_t order = problem->m = problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = volume(order, order, order) / 3;
}

static void read_trtri(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    problem->diagonal = read_diagonal(reader);
    read_triangle(reader, problem);
}

static void read_potri(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    problem->diagonal = 'N';
    read_triangle(reader, problem);
    problem->flops = mul_u64(2, problem->flops);
}

void invert_resident_triangle(struct call *call, char uplo, char diagonal, struct view a)
{
    kernel_run(call, &trtri_kernel,
               ARGUMENTS(&uplo, &diagonal, &a.rows, a.base, &a.leading, INTEGER(0), FLAG_LENGTH,
                         FLAG_LENGTH));
    call_advance(call, volume(a.rows, a.rows, a.rows) / 3);
}

/* A block is a square on the diagonal and a rectangle beside it, as a panel is. */
typedef void block_step(struct call *call, const struct problem *problem, struct span columns,
                        struct panel_parts block);

static struct panel_parts parts_of(char uplo, struct view a, struct span columns, struct view block)
{
    return panel_parts_of(&(struct panel_walk){a, uplo, false},
                          &(struct panel){triangle_rows(uplo, columns, a.rows), columns, block});
}

static void for_each_block(struct call *call, const struct problem *problem, bool backward,
                           block_step *step)
{
    const struct view a = problem->a;
    const char uplo = problem->uplo;
    const struct block_needs needs = block_needs_of(a, a);
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        const struct span columns = backward ? span_mirrored(span, a.columns) : span;
        const struct span rows = triangle_rows(uplo, columns, a.rows);
        step(call, problem, columns,
             parts_of(uplo, a, columns, resident(call, view_part(a, rows, columns), USE_UPDATE)));
        block_store_triangle(call, (struct triangle){uplo, columns.first - rows.first});
    }
}

/* beside := -inverse(the triangle in its rows) * beside * inverse(diagonal) */
static void invert_block(struct call *call, const struct problem *problem, struct span columns,
                         struct panel_parts block)
{
    (void)columns;
    const char uplo = problem->uplo, diagonal = problem->diagonal;
    kernel_solve(call, (struct triangular){'R', uplo, 'N', diagonal}, &call->element->minus_one,
                 block.diagonal, block.beside);
    solve_streamed(call, (struct triangular){'L', uplo, 'N', diagonal},
                   view_part(problem->a, block.beside_rows, block.beside_rows), block.beside);
    invert_resident_triangle(call, uplo, diagonal, block.diagonal);
}

static bool run_trtri(struct call *call, const struct problem *problem)
{
    const int64_t info =
        problem->diagonal == 'N' ? entries_find_zero_on_diagonal(call, problem->a) : 0;
    if (info == 0)
        for_each_block(call, problem, problem->uplo == 'U', invert_block);
    integer_set(call, problem->info, 0, info);
    return true;
}

/* OpenBLAS's complex lauum reads one column past its matrix, so a square is done by halves. */
static void square_resident(struct call *call, struct view a, void *flag)
{
    const char uplo = *(const char *)flag;
    const union scalar *one = &call->element->one;
    if (a.rows == 1) {
        union scalar entry = scalar_read(call->element, a.base, false);
        const struct view copy = view_of_array(&entry, 1, a.element_bytes);
        kernel_rank_update(call, &herk_kernel, uplo, one, as_stored(copy), &call->element->zero, a);
        return;
    }
    const bool lower = uplo == 'L';
    const struct span first = {0, a.rows / 2}, second = span_between(first.count, a.rows);
    const struct view corner = lower ? view_part(a, second, first) : view_part(a, first, second);
    square_resident(call, view_part(a, first, first), flag);
    kernel_rank_update(call, &herk_kernel, uplo, one, (struct operand){corner, lower ? 'C' : 'N'},
                       one, view_part(a, first, first));
    kernel_multiply_triangular(call, (struct triangular){lower ? 'L' : 'R', uplo, 'C', 'N'},
                               view_part(a, second, second), corner);
    square_resident(call, view_part(a, second, second), flag);
}

/* The block's part of L'*L. */
static void square_lower_block(struct call *call, const struct problem *problem,
                               struct span columns, struct panel_parts block)
{
    (void)columns;
    const union scalar *one = &call->element->one;
    compute(call, square_resident, block.diagonal, "L");
    kernel_rank_update(call, &herk_kernel, 'L', one, (struct operand){block.beside, 'C'}, one,
                       block.diagonal);
    multiply_streamed(call, (struct triangular){'L', 'L', 'C', 'N'},
                      view_part(problem->a, block.beside_rows, block.beside_rows), block.beside);
}

/* The block's part of U*U'. */
static void square_upper_block(struct call *call, const struct problem *problem,
                               struct span columns, struct panel_parts block)
{
    const union scalar *one = &call->element->one;
    const struct view a = problem->a;
    kernel_multiply_triangular(call, (struct triangular){'R', 'U', 'C', 'N'}, block.diagonal,
                               block.beside);
    compute(call, square_resident, block.diagonal, "U");
    const struct panel_walk right = {.matrix =
                                         view_part(a, (struct span){0, span_end(columns)},
                                                   span_between(span_end(columns), a.columns))};
    for (struct panel panel = {0}; next_panel(call, &right, &panel);) {
        const struct view level = view_rows(panel.view, columns);
        kernel_multiply(call, one, as_stored(view_rows(panel.view, block.beside_rows)),
                        (struct operand){level, 'C'}, one, block.beside);
        kernel_rank_update(call, &herk_kernel, 'U', one, as_stored(level), one, block.diagonal);
    }
}

static bool run_potri(struct call *call, const struct problem *problem)
{
    run_trtri(call, problem);
    if (integer_get(call, problem->info, 0) == 0)
        for_each_block(call, problem, false,
                       problem->uplo == 'L' ? square_lower_block : square_upper_block);
    return true;
}

DEFINE_ROUTINE(trtri, read_trtri, run_trtri, .signature = "UPLO DIAG N A LDA INFO",
               .kernels = {&trtri_kernel, &trsm_kernel, &gemm_kernel}, .is_lapack = true);
DEFINE_ROUTINE(potri, read_potri, run_potri, .signature = "UPLO N A LDA INFO",
               .kernels = {&trtri_kernel, &trsm_kernel, &trmm_kernel, &herk_kernel, &gemm_kernel},
               .is_lapack = true);
