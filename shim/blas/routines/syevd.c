/*
 * All eigenvalues, and eigenvectors in place of A. The reflectors wait in WORK, while the library's
 * divide and conquer writes into A where that lies. syev does the same in work arrays of our own,
 * because its QR iteration is far slower. It iterates only if the matrix is graded.
 */
#include "shim/blas/routines/internal.h"

/* The problem's extra. With eigenvectors, syevd's `b` is the bulk of WORK, and its `c` of RWORK. */
enum { W };

/* What syevd asks for with eigenvectors. */
static int64_t least_length(const struct element *element, enum work_kind kind, int64_t order)
{
    if (kind == WORK_INTEGERS)
        return work_length(0, 5, 3, order);
    if (!element->is_complex)
        return work_length(2, 6, 1, order);
    return kind == WORK_REALS ? work_length(2, 5, 1, order) : work_length(1, 2, 0, order);
}

static struct view columns_like(struct view a, void *base, int64_t columns)
{
    return (struct view){base, a.rows, columns, max_i64(1, a.rows), a.element_bytes, a.is_staged};
}

static void view_work(const struct element *element, struct problem *problem)
{
    const int64_t order = problem->n;
    problem->b = columns_like(problem->a, problem->work[WORK_ELEMENTS].base,
                              element->is_complex ? order + 2 : 2 * order + 2);
    if (element->is_complex)
        problem->c = columns_like(problem->a, problem->work[WORK_REALS].base, order);
}

static void read_up_to_work(struct reader *reader, struct problem *problem)
{
    problem->job = read_choice(reader, "NV", 0);
    problem->uplo = read_uplo(reader);
    const int64_t order = problem->m = problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    problem->extras[W] = read_pointer(reader);
    problem->writes_a = true;
    problem->k = problem->job == 'V' ? order : 0;
    problem->unsupported = order == 1; /* which need not bring the workspace that the steps take */
    problem->flops = eigenproblem_flops(order, problem->k);
}

static void read_divided(struct reader *reader, struct problem *problem)
{
    const bool hermitian = reader->element->is_complex;
    read_up_to_work(reader, problem);
    const int64_t order = reader->bad || problem->n == 1 ? 0 : problem->n;
    const bool has_vectors = problem->job == 'V' && order > 0;
    const struct element *element = reader->element;
    read_work(reader, problem, WORK_ELEMENTS,
              has_vectors ? least_length(element, WORK_ELEMENTS, order)
                          : work_length(0, hermitian ? 1 : 2, 1, order));
    if (hermitian)
        read_work(reader, problem, WORK_REALS,
                  has_vectors ? least_length(element, WORK_REALS, order) : order);
    read_work(reader, problem, WORK_INTEGERS,
              has_vectors ? least_length(element, WORK_INTEGERS, order) : 1);
    problem->info = read_pointer(reader);
    if (has_vectors)
        view_work(element, problem);
}

static void read_iterated(struct reader *reader, struct problem *problem)
{
    const bool hermitian = reader->element->is_complex;
    read_up_to_work(reader, problem);
    read_work(reader, problem, WORK_ELEMENTS,
              work_length(0, hermitian ? 2 : 3, 0, reader->bad ? 0 : problem->n) - 1);
    if (hermitian) /* it has no length among the arguments */
        problem->work[WORK_REALS].base = read_pointer(reader);
    problem->info = read_pointer(reader);
}

/* WORK has tau, and then T's off-diagonal if that is not in RWORK. The reflectors follow. */
static struct tridiagonal lay_out(const struct call *call, const struct problem *problem)
{
    const int64_t order = problem->n;
    const bool is_complex = call->element->is_complex;
    const struct view work = columns_like(problem->a, problem->work[WORK_ELEMENTS].base, 0);
    struct tridiagonal t = {.order = order,
                            .diagonal = problem->extras[W],
                            .beside =
                                is_complex ? problem->work[WORK_REALS].base : view_at(work, 0, 1),
                            .tau = work.base,
                            .elements = view_at(work, 0, is_complex ? 1 : 2),
                            .element_count = 1};
    if (problem->job == 'V') {
        t.reflectors = view_columns(problem->b, (struct span){2, order});
        t.elements = view_at(work, 0, is_complex ? 1 : order + 2);
        t.element_count = order;
    }
    return t;
}

/* `iteration_work` is NULL unless the library's driver would iterate for the vectors. */
static bool solve(struct call *call, const struct problem *problem, void *iteration_work)
{
    struct tridiagonal t = lay_out(call, problem);
    if (!tridiagonal_reduce(call, problem, &t))
        return false;
    int64_t info = 0;
    if (iteration_work && tridiagonal_is_graded(call, &t)) {
        info = tridiagonal_iterate(call, &t, problem->a, iteration_work);
    } else if (problem->job == 'V') {
        const bool is_complex = call->element->is_complex;
        info = tridiagonal_divide(
            call, &t, problem->a,
            is_complex ? real_address(call->element, t.beside, t.order) : t.elements,
            problem->work[WORK_INTEGERS].base, is_complex ? problem->c : t.reflectors);
    } else {
        kernel_run(call, &sterf_kernel, ARGUMENTS(&t.order, t.diagonal, t.beside, &info));
    }
    if (problem->job == 'V')
        tridiagonal_transform_back(call, &t, problem->a);
    tridiagonal_unscale(call, &t, t.diagonal, t.order);
    integer_set(call, problem->info, 0, integer_get(call, &info, 0));
    return true;
}

static bool run_divided(struct call *call, const struct problem *problem)
{
    const bool has_run = solve(call, problem, NULL);
    temporaries_release(call);
    return has_run;
}

static bool run_iterated(struct call *call, const struct problem *problem)
{
    const int64_t order = problem->n;
    if (problem->job != 'V')
        return run_divided(call, problem);
    if (!call->wide_integers && work_length(2, 6, 1, order) > INT32_MAX)
        return false;
    /* These hold 5*order + 3 integers of 64 bits, even in single precision. */
    const int64_t integer_columns = 14;
    const struct view temporary =
        temporary_take(call, columns_like(problem->a, NULL, 2 * order + 7 + integer_columns));
    if (!temporary.base)
        return false;
    struct problem divided = *problem;
    divided.work[WORK_INTEGERS].base = temporary.base;
    divided.work[WORK_ELEMENTS].base = view_at(temporary, 0, integer_columns);
    divided.work[WORK_REALS].base = view_at(temporary, 0, integer_columns + order + 2);
    view_work(call->element, &divided);
    divided.b.is_staged = divided.c.is_staged = temporary.is_staged;
    const bool has_run = solve(call, &divided, temporary.base);
    temporaries_release(call);
    return has_run;
}

#define DEFINE_DRIVER(routine_name, method, after_work)                                            \
    DEFINE_ROUTINE(routine_name, read_##method, run_##method,                                      \
                   .signature = "JOBZ=V UPLO N A LDA W WORK LWORK " after_work,                    \
                   .kernels = {TRIDIAGONAL_KERNELS, &stedc_kernel, &real_rot_kernel},              \
                   .is_lapack = true, .is_never_optimised = true,                                  \
                   .kept_bytes = tridiagonal_kept_bytes);

DEFINE_DRIVER(syev, iterated, "INFO")
DEFINE_DRIVER(heev, iterated, "RWORK INFO")
DEFINE_DRIVER(syevd, divided, "IWORK LIWORK INFO")
DEFINE_DRIVER(heevd, divided, "RWORK LRWORK IWORK LIWORK INFO")
