/* Least squares by QR with column pivoting. R has the pivots of a tall A, as geqp3.c explains. */
#include "shim/blas/routines/internal.h"

static const struct kernel gelsy_kernel = {.name = "gelsy"};

enum { RCOND, FOUND_RANK }; /* the problem's extras */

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

static void solve(struct call *call, const struct problem *problem, struct view a, struct view b)
{
    const struct work_array *work = problem->work;
    kernel_run(call, &gelsy_kernel,
               ARGUMENTS(&a.rows, &a.columns, &b.columns, a.base, &a.leading, b.base, &b.leading,
                         problem->pivots, problem->extras[RCOND], problem->extras[FOUND_RANK],
                         work[WORK_ELEMENTS].base, WORD(&work[WORK_ELEMENTS].length),
                         call->element->is_complex ? work[WORK_REALS].base : problem->info,
                         problem->info));
}

static bool run_gelsy(struct call *call, const struct problem *problem)
{
    return square_problem_run(call, problem,
                              &(struct square_solver){solve, .leaves_result_in_a = true});
}

DEFINE_ROUTINE(gelsy, read_gelsy, run_gelsy,
               .signature = "M N NRHS A LDA B LDB JPVT RCOND RANK WORK LWORK [RWORK] INFO",
               .kernels = {SQUARE_PROBLEM_KERNELS, &gelsy_kernel}, .is_lapack = true,
               .is_never_optimised = true, .kept_bytes = square_problem_kept_bytes);
