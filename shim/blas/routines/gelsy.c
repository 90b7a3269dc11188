/*
 * Least squares by QR with column pivoting. A tall A has its columns put in order before the QR,
 * which otherwise loses the light rows of a weighted problem.
 */
#include "shim/blas/routines/internal.h"

static const struct kernel gelsy_kernel = {.name = "gelsy"};
static const struct kernel lapmr_kernel = {.name = "lapmr"};

enum { RCOND, FOUND_RANK, SPARE_PIVOTS }; /* the problem's extras, of which the last is ours */

/* The documented length of WORK. */
static int64_t least_length(const struct problem *problem, bool is_complex)
{
    const int64_t shorter = min_i64(problem->m, problem->n);
    const int64_t to_pivot = work_length(0, is_complex ? 1 : 3, 1, problem->n);
    const int64_t to_solve = work_length(0, 1, max_i64(shorter, problem->k), shorter);
    return shorter == 0 ? 1 : work_length(0, 1, max_i64(to_pivot, to_solve), shorter);
}

static void read_gelsy(struct reader *reader, struct problem *problem)
{
    const bool is_complex = reader->element->is_complex;
    read_least_squares(reader, problem);
    problem->pivots = read_pointer(reader);
    for (size_t i = RCOND; i <= FOUND_RANK; i++)
        problem->extras[i] = read_pointer(reader);
    read_work(reader, problem, WORK_ELEMENTS, reader->bad ? 1 : least_length(problem, is_complex));
    if (is_complex) /* it has no length among the arguments */
        problem->work[WORK_REALS].base = read_pointer(reader);
    problem->info = read_pointer(reader);
    problem->unsupported = problem->m < problem->n;
}

/* Columns that are in order already stay where they are, since no entry of JPVT is 0. */
static void solve(struct call *call, const struct problem *problem, struct view a, struct view b)
{
    const struct work_array *work = problem->work;
    void *spare = problem->extras[SPARE_PIVOTS];
    if (spare)
        entries_copy(call, view_of_array(spare, a.columns, integer_bytes(call)),
                     as_stored(view_of_array(problem->pivots, a.columns, integer_bytes(call))));
    kernel_run(call, &gelsy_kernel,
               ARGUMENTS(&a.rows, &a.columns, &b.columns, a.base, &a.leading, b.base, &b.leading,
                         spare ? spare : problem->pivots, problem->extras[RCOND],
                         problem->extras[FOUND_RANK], work[WORK_ELEMENTS].base,
                         WORD(&work[WORK_ELEMENTS].length),
                         call->element->is_complex ? work[WORK_REALS].base : problem->info,
                         problem->info));
    if (spare)
        kernel_run(
            call, &lapmr_kernel,
            ARGUMENTS(INTEGER(false), &b.rows, &b.columns, b.base, &b.leading, problem->pivots));
}

static uint64_t gelsy_kept_bytes(const struct problem *problem)
{
    return max_u64(square_problem_kept_bytes(problem), column_order_bytes(problem->a));
}

static bool run_gelsy(struct call *call, const struct problem *problem)
{
    const bool is_tall = problem->m > problem->n;
    const struct view pivots = view_of_array(NULL, problem->n, integer_bytes(call));
    struct problem own = *problem;
    own.extras[SPARE_PIVOTS] = is_tall ? temporary_take(call, pivots).base : NULL;
    const bool has_run =
        (!is_tall || own.extras[SPARE_PIVOTS]) &&
        square_problem_run(
            call, &own,
            &(struct square_solver){solve, .leaves_result_in_a = true, .orders_columns = is_tall});
    temporaries_release(call);
    return has_run;
}

DEFINE_ROUTINE(gelsy, read_gelsy, run_gelsy,
               .signature = "M N NRHS A LDA B LDB JPVT RCOND RANK WORK LWORK [RWORK] INFO",
               .kernels = {SQUARE_PROBLEM_KERNELS, COLUMN_ORDER_KERNELS, &gelsy_kernel,
                           &lapmr_kernel},
               .is_lapack = true, .is_never_optimised = true, .kept_bytes = gelsy_kept_bytes);
