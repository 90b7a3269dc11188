/*
 * Some or all eigenvalues and eigenvectors. For all of them the library uses the QR iteration,
 * which is slow, so unless the matrix is graded it is divide and conquer here, in a temporary.
 */
#include "shim/blas/routines/internal.h"

#include "shim/blas/routines/selection.h"

enum { IFAIL = SELECTION_EXTRAS };

/* The temporary's first columns hold 5*order + 3 integers of 64 bits, even in single precision. */
enum { INTEGER_COLUMNS = 14 };

static void read_eigenproblem(struct reader *reader, struct problem *problem)
{
    const bool hermitian = reader->element->is_complex;
    read_selection(reader, problem);
    read_work(reader, problem, WORK_ELEMENTS, length_for_rows(hermitian ? 2 : 8, problem));
    if (hermitian) /* RWORK and IWORK have no length among the arguments */
        problem->work[WORK_REALS].base = read_pointer(reader);
    problem->work[WORK_INTEGERS].base = read_pointer(reader);
    problem->extras[IFAIL] = read_pointer(reader);
    problem->info = read_pointer(reader);
}

/* T = S*W*S' in full, from a copy of T, which is false if that fails. */
static bool solve_all(struct call *call, const struct problem *problem, struct tridiagonal t,
                      void *reals, struct view temporary)
{
    void *const *extras = problem->extras;
    entries_copy_reals(call, extras[W], t.diagonal, t.order);
    entries_copy_reals(call, reals, t.beside, t.order - 1);
    t.diagonal = extras[W];
    t.beside = reals;
    int64_t info = 0;
    if (problem->job == 'V') {
        void *aligned = temporary.base;
        info =
            tridiagonal_is_graded(call, &t)
                ? tridiagonal_iterate(call, &t, problem->b, aligned)
                : tridiagonal_divide(call, &t, problem->b, view_at(temporary, 0, INTEGER_COLUMNS),
                                     temporary.base, temporary);
        entries_clear(call, view_of_array(extras[IFAIL], t.order, integer_bytes(call)));
    } else {
        kernel_run(call, &sterf_kernel, ARGUMENTS(&t.order, t.diagonal, t.beside, &info));
    }
    integer_set(call, extras[M], 0, t.order);
    return integer_get(call, &info, 0) == 0;
}

static bool run_eigenproblem(struct call *call, const struct problem *problem)
{
    const struct element *element = call->element;
    const int64_t order = problem->n;
    const bool takes_all =
        selection_is_all(call, problem) && real_get(element, problem->extras[ABSTOL], 0) <= 0;
    struct view temporary = {
        .rows = order, .columns = INTEGER_COLUMNS + order + 5, .element_bytes = element->bytes};
    if (takes_all && problem->job == 'V') {
        if (!call->wide_integers && work_length(2, 4, 1, order) > INT32_MAX)
            return false;
        temporary = temporary_take(call, temporary);
        if (!temporary.base)
            return false;
    }
    struct tridiagonal t = selection_lay_out(call, problem, 2);
    void *free_reals = real_address(element, t.diagonal, 2 * order);
    const bool has_run = tridiagonal_reduce(call, problem, &t);
    const bool solved = has_run && takes_all && solve_all(call, problem, t, free_reals, temporary);
    if (has_run)
        selection_finish(call, problem, &t,
                         solved ? 0
                                : selection_bisect(call, problem, &t, free_reals,
                                                   problem->work[WORK_INTEGERS].base,
                                                   problem->extras[IFAIL]));
    temporaries_release(call);
    return has_run;
}

#define DEFINE_DRIVER(routine_name, after_work)                                                    \
    DEFINE_ROUTINE(                                                                                \
        routine_name, read_eigenproblem, run_eigenproblem,                                         \
        .signature = "JOBZ=V RANGE=A UPLO N A LDA " SELECTION_ARGUMENTS " WORK LWORK " after_work, \
        .kernels = {SELECTION_KERNELS, &stedc_kernel, &real_rot_kernel}, .is_lapack = true,        \
        .is_never_optimised = true, .kept_bytes = tridiagonal_kept_bytes);

DEFINE_DRIVER(syevx, "IWORK IFAIL INFO")
DEFINE_DRIVER(heevx, "RWORK IWORK IFAIL INFO")
