/* Some or all eigenvalues and eigenvectors. The tridiagonal solver writes into Z in place. */
#include "shim/blas/routines/selection.h"

#include <float.h>

static const struct kernel stemr_kernel = {.name = "stemr"};

enum { ISUPPZ = SELECTION_EXTRAS };

static void read_eigenproblem(struct reader *reader, struct problem *problem)
{
    const bool hermitian = reader->element->is_complex;
    read_selection(reader, problem);
    problem->extras[ISUPPZ] = read_pointer(reader);
    read_work(reader, problem, WORK_ELEMENTS, length_for_rows(hermitian ? 2 : 26, problem));
    if (hermitian)
        read_work(reader, problem, WORK_REALS, length_for_rows(24, problem));
    read_work(reader, problem, WORK_INTEGERS, length_for_rows(10, problem));
    problem->info = read_pointer(reader);
}

/* T, and the rest of the caller's work arrays. */
struct solver {
    struct tridiagonal t;
    void *diagonal_copy, *beside_copy; /* for the solvers that overwrite them */
    void *reals;                       /* 20 for each row */
    void *integers;                    /* 10 for each row */
};

static struct solver lay_out(const struct call *call, const struct problem *problem)
{
    const struct element *element = call->element;
    const int64_t order = problem->n;
    const struct tridiagonal t = selection_lay_out(call, problem, 4);
    return (struct solver){t, .diagonal_copy = real_address(element, t.diagonal, 2 * order),
                           .beside_copy = real_address(element, t.diagonal, 3 * order),
                           .reals = real_address(element, t.diagonal, 4 * order),
                           .integers = problem->work[WORK_INTEGERS].base};
}

/* ISUPPZ has the first and the last row of each vector that is not zero, counted from 1. */
static void reverse_supports(struct call *call, struct view z, void *supports)
{
    for (int64_t i = 0; i < 2 * z.columns; i += 2) {
        const int64_t first = integer_get(call, supports, i);
        integer_set(call, supports, i, z.rows + 1 - integer_get(call, supports, i + 1));
        integer_set(call, supports, i + 1, z.rows + 1 - first);
    }
}

/* T = S*W*S' in full, by the faster solvers. False if they fail. */
static bool solve_all(struct call *call, const struct problem *problem, struct solver *solver)
{
    struct tridiagonal *t = &solver->t;
    void *const *extras = problem->extras;
    struct view z = problem->b;
    int64_t info = 0;
    entries_copy_reals(call, solver->beside_copy, t->beside, t->order - 1);
    if (problem->job == 'N') {
        entries_copy_reals(call, extras[W], t->diagonal, t->order);
        kernel_run(call, &sterf_kernel,
                   ARGUMENTS(&t->order, extras[W], solver->beside_copy, &info));
    } else {
        const double epsilon = call->element->is_single ? FLT_EPSILON : DBL_EPSILON;
        int64_t tries_high_accuracy =
            real_get(call->element, extras[ABSTOL], 0) <= 2 * (double)t->order * epsilon;
        void *unused = WORD(&call->element->zero);
        entries_copy_reals(call, solver->diagonal_copy, t->diagonal, t->order);
        subdriver_run(call, &stemr_kernel,
                      ARGUMENTS("V", "A", &t->order, solver->diagonal_copy, solver->beside_copy,
                                unused, unused, unused, unused, extras[M], extras[W], z.base,
                                &z.leading, &t->order, extras[ISUPPZ], &tries_high_accuracy,
                                solver->reals, INTEGER(20 * t->order), solver->integers,
                                INTEGER(10 * t->order), &info, FLAG_LENGTH, FLAG_LENGTH),
                      &z, 1);
        if (t->band.is_reversed)
            compute(call, reverse_supports, z, extras[ISUPPZ]);
    }
    integer_set(call, extras[M], 0, t->order);
    return integer_get(call, &info, 0) == 0;
}

static bool run_eigenproblem(struct call *call, const struct problem *problem)
{
    struct solver solver = lay_out(call, problem);
    const bool has_run = tridiagonal_reduce(call, problem, &solver.t);
    const bool solved =
        has_run && selection_is_all(call, problem) && solve_all(call, problem, &solver);
    void *failures = integer_address(call, solver.integers, 5 * problem->n);
    if (has_run)
        selection_finish(call, problem, &solver.t,
                         solved ? 0
                                : selection_bisect(call, problem, &solver.t, solver.reals,
                                                   solver.integers, failures));
    temporaries_release(call);
    return has_run;
}

#define DEFINE_DRIVER(routine_name, after_work)                                                    \
    DEFINE_ROUTINE(routine_name, read_eigenproblem, run_eigenproblem,                              \
                   .signature = "JOBZ=V RANGE=A UPLO N A LDA " SELECTION_ARGUMENTS                 \
                                " ISUPPZ WORK LWORK " after_work,                                  \
                   .kernels = {SELECTION_KERNELS, &stemr_kernel}, .is_lapack = true,               \
                   .is_never_optimised = true, .kept_bytes = tridiagonal_kept_bytes);

DEFINE_DRIVER(syevr, "IWORK LIWORK INFO")
DEFINE_DRIVER(heevr, "RWORK LRWORK IWORK LIWORK INFO")
