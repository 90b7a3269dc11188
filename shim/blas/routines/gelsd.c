/* Least squares for an A of any rank, by the SVD. */
#include "shim/blas/routines/internal.h"

static const struct kernel gelsd_kernel = {.name = "gelsd"};

enum { S, RCOND, FOUND_RANK }; /* the problem's extras */

/* The documented length of WORK. The solver halves a problem until its parts are of order 25. */
static int64_t safe_length(const struct problem *problem, bool is_complex)
{
    const int64_t shorter = min_i64(problem->m, problem->n),
                  longer = max_i64(problem->m, problem->n);
    const int64_t levels = 64 - __builtin_clzll((uint64_t)shorter / 26 + 1);
    const int64_t sides = min_i64(problem->k, INT64_MAX / 2);
    return work_length(0, sides + (is_complex ? 2 : 62 + 8 * levels),
                       min_i64(longer, INT64_MAX / 2) + (is_complex ? 0 : 26 * 26), shorter);
}

static void read_gelsd(struct reader *reader, struct problem *problem)
{
    read_least_squares(reader, problem);
    for (size_t i = S; i <= FOUND_RANK; i++)
        problem->extras[i] = read_pointer(reader);
    const int64_t shorter = reader->bad ? 0 : min_i64(problem->m, problem->n);
    read_work(reader, problem, WORK_ELEMENTS, work_length(0, 2, 0, shorter));
    problem->work[WORK_ELEMENTS].safe_length =
        reader->bad ? 0 : safe_length(problem, reader->element->is_complex);
    if (reader->element->is_complex) /* RWORK and IWORK have no length among the arguments */
        problem->work[WORK_REALS].base = read_pointer(reader);
    problem->work[WORK_INTEGERS].base = read_pointer(reader);
    problem->info = read_pointer(reader);
    problem->flops = add_u64(problem->flops, volume(shorter, shorter, shorter) / 3 * 8);
}

static void solve(struct call *call, const struct problem *problem, struct view a, struct view b)
{
    void *const *extras = problem->extras;
    const struct work_array *work = problem->work;
    void *integers = work[WORK_INTEGERS].base;
    const bool is_complex = call->element->is_complex;
    kernel_run(call, &gelsd_kernel,
               ARGUMENTS(&a.rows, &a.columns, &b.columns, a.base, &a.leading, b.base, &b.leading,
                         extras[S], extras[RCOND], extras[FOUND_RANK], work[WORK_ELEMENTS].base,
                         WORD(&work[WORK_ELEMENTS].length),
                         is_complex ? work[WORK_REALS].base : integers,
                         is_complex ? integers : problem->info, problem->info));
}

static bool run_gelsd(struct call *call, const struct problem *problem)
{
    return square_problem_run(call, problem,
                              &(struct square_solver){solve, .values = problem->extras[S]});
}

DEFINE_ROUTINE(gelsd, read_gelsd, run_gelsd,
               .signature = "M N NRHS A LDA B LDB S RCOND RANK WORK LWORK [RWORK] IWORK INFO",
               .kernels = {SQUARE_PROBLEM_KERNELS, &gelsd_kernel}, .is_lapack = true,
               .is_never_optimised = true, .kept_bytes = square_problem_kept_bytes);
