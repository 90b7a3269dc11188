/*
 * The inverse from getrf's factors: solves X*L = inverse(U), and then swaps columns. Going from
 * right to left, a block needs only the factor U to its left and the finished X to its right.
 */
#include "shim/blas/routines/internal.h"

static void read_getri(struct reader *reader, struct problem *problem)
{
    const int64_t order = problem->m = problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    problem->pivots = read_pointer(reader);
    read_work(reader, problem, WORK_ELEMENTS, order);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = volume(order, order, order) / 3 * 4;
}

/*
 * Rows and columns are numbered 0 before the block, 1 within it and 2 after it. The block becomes
 * X1, its columns of X. `lower` is room for L11 and L21, which X1 overwrites.
 */
static void invert_block(struct call *call, struct view a, struct span columns, struct view lower)
{
    const struct span before = {0, columns.first};
    const struct span after = span_between(span_end(columns), a.columns);
    const struct view block = resident(call, view_columns(a, columns), USE_UPDATE);
    const struct view top = view_rows(block, before);
    const struct view diagonal = view_rows(block, columns);
    const struct view bottom = view_rows(block, span_between(columns.first, a.rows));

    /* lower := [L11; L21], and X1 := [U01; U11; 0] */
    entries_copy(call, lower, as_stored(bottom));
    entries_clear_outside(call, 'U', bottom);

    /* X01 := -X01 * inverse(U11) */
    kernel_solve(call, (struct triangular){'R', 'U', 'N', 'N'}, &call->element->minus_one, diagonal,
                 top);

    /* X01 := inverse(U00) * X01 */
    solve_streamed(call, (struct triangular){'L', 'U', 'N', 'N'}, view_part(a, before, before),
                   top);

    /* X11 := inverse(U11), after which X1 is the block's columns of inverse(U) */
    invert_resident_triangle(call, 'U', 'N', diagonal);

    /* X1 -= X2 * L21 */
    const struct panel_walk right = {.matrix = view_columns(a, after)};
    for (struct panel panel = {0}; next_panel(call, &right, &panel);) {
        const struct span rows = {columns.count + panel.columns.first, panel.columns.count};
        kernel_subtract(call, as_stored(panel.view), as_stored(view_rows(lower, rows)), block);
    }

    /* X1 := X1 * inverse(L11) */
    kernel_solve(call, (struct triangular){'R', 'L', 'N', 'U'}, &call->element->one,
                 view_rows(lower, (struct span){0, columns.count}), block);
    block_store(call);
}

static void invert_by_blocks(struct call *call, const struct problem *problem)
{
    const struct view a = problem->a;
    struct block_needs needs = block_needs_of(a, a);
    needs.bytes_per_column += view_column_bytes(a);
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        struct view lower = resident(call, view_columns(a, span), USE_SCRATCH);
        if (!lower.base) { /* the caller's work space always holds one column */
            lower.base = problem->work[WORK_ELEMENTS].base;
            lower.columns = span.count = 1;
        }
        invert_block(call, a, span_mirrored(span, a.columns),
                     view_rows(lower, (struct span){0, span_end(span)}));
    }
    stage_close(&call->stage);
}

/* Makes the swaps of columns that a view of pivots calls for, from the last to the first. */
static void swap_resident(struct call *call, struct view block, void *pivots)
{
    const struct view *swaps = pivots;
    for (int64_t column = swaps->rows - 1; column >= 0; column--)
        view_swap_columns(block, column, integer_get(call, swaps->base, column) - 1);
}

/* inverse(A) := X * P', a block of rows at a time */
static void swap_columns(struct call *call, struct view a, const void *pivots)
{
    const int64_t last = pivots_last_swap(call, pivots, a.columns - 1);
    struct view swaps = view_of_array(pivots, last + 1, integer_bytes(call));
    const struct block_needs needs = block_needs_of(a, (struct view){0});
    for (struct span rows = {0}; last >= 0 && next_block(call, &needs, a.rows, &rows);) {
        compute(call, swap_resident, resident(call, view_rows(a, rows), USE_UPDATE), &swaps);
        block_store(call);
    }
}

static bool run_getri(struct call *call, const struct problem *problem)
{
    const int64_t info = entries_find_zero_on_diagonal(call, problem->a);
    if (info == 0) {
        stage_open(&call->stage, problem->a);
        invert_by_blocks(call, problem);
        swap_columns(call, problem->a, problem->pivots);
    }
    integer_set(call, problem->info, 0, info);
    return true;
}

DEFINE_ROUTINE(getri, read_getri, run_getri, .signature = "N A LDA IPIV WORK LWORK INFO",
               .kernels = {&trtri_kernel, &trsm_kernel, &gemm_kernel}, .is_lapack = true,
               .is_never_optimised = true);
