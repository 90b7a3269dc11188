/* Least squares by the SVD, as gelsd, which also leaves the right singular vectors in A's rows. */
#include "shim/blas/routines/internal.h"

static const struct kernel gelss_kernel = {.name = "gelss"};

enum { S, RCOND, FOUND_RANK }; /* the problem's extras */

/* The documented length of WORK, for a matrix with these sides. */
static int64_t length_for(bool is_complex, int64_t shorter, int64_t longer, int64_t sides)
{
    const int64_t rest =
        max_i64(max_i64(longer, sides), work_length(0, is_complex ? 0 : 2, 0, shorter));
    return work_length(0, is_complex ? 2 : 3, rest, shorter);
}

static void read_gelss(struct reader *reader, struct problem *problem)
{
    const bool is_complex = reader->element->is_complex;
    read_least_squares(reader, problem);
    for (size_t i = S; i <= FOUND_RANK; i++)
        problem->extras[i] = read_pointer(reader);
    const int64_t shorter = reader->bad ? 0 : min_i64(problem->m, problem->n);
    read_work(reader, problem, WORK_ELEMENTS,
              shorter == 0 ? 1 : length_for(is_complex, shorter, shorter, problem->k));
    problem->work[WORK_ELEMENTS].safe_length =
        shorter == 0 ? 0
                     : length_for(is_complex, shorter, max_i64(problem->m, problem->n), problem->k);
    if (is_complex) /* it has no length among the arguments */
        problem->work[WORK_REALS].base = read_pointer(reader);
    problem->info = read_pointer(reader);
    problem->flops = add_u64(problem->flops, volume(shorter, shorter, shorter) / 3 * 8);
}

static void solve(struct call *call, const struct problem *problem, struct view a, struct view b)
{
    void *const *extras = problem->extras;
    const struct work_array *work = problem->work;
    kernel_run(call, &gelss_kernel,
               ARGUMENTS(&a.rows, &a.columns, &b.columns, a.base, &a.leading, b.base, &b.leading,
                         extras[S], extras[RCOND], extras[FOUND_RANK], work[WORK_ELEMENTS].base,
                         WORD(&work[WORK_ELEMENTS].length),
                         call->element->is_complex ? work[WORK_REALS].base : problem->info,
                         problem->info));
}

static bool run_gelss(struct call *call, const struct problem *problem)
{
    return square_problem_run(
        call, problem,
        &(struct square_solver){solve, problem->extras[S], .leaves_result_in_a = true});
}

DEFINE_ROUTINE(gelss, read_gelss, run_gelss,
               .signature = "M N NRHS A LDA B LDB S RCOND RANK WORK LWORK [RWORK] INFO",
               .kernels = {SQUARE_PROBLEM_KERNELS, &gelss_kernel}, .is_lapack = true,
               .is_never_optimised = true, .kept_bytes = square_problem_kept_bytes);
