/* Some or all eigenvalues and eigenvectors. The tridiagonal solver writes into Z where that lies.
 */
#include "shim/blas/engine/subdriver.h"
#include "shim/blas/routines/tridiagonal.h"

#include <float.h>

static const struct kernel stemr_kernel = {.name = "stemr"};
static const struct kernel stebz_kernel = {"stebz", .is_always_real = true};
static const struct kernel stein_kernel = {.name = "stein"};

/* The problem's extras. Its `a` is A, and its `b` is Z. */
enum { VL, VU, IL, IU, ABSTOL, M, W, ISUPPZ };

static int64_t times(int64_t factor, int64_t order)
{
    return order > 1 ? (int64_t)min_u64(volume(factor, order, 1), INT64_MAX) : 1;
}

/* How many eigenvalues there can be. A bound that RANGE does not ask for is never read. */
static int64_t read_range(struct reader *reader, struct problem *problem, int64_t order)
{
    void **extras = problem->extras;
    for (size_t i = VL; i <= IU; i++)
        extras[i] = read_pointer(reader);
    if (problem->range == 'V' && order > 0)
        require(reader, !(real_get(reader->element, extras[VU], 0) <=
                          real_get(reader->element, extras[VL], 0)));
    if (problem->range != 'I')
        return order;
    const int64_t first = integer_at(extras[IL], reader->wide_integers);
    const int64_t last = integer_at(extras[IU], reader->wide_integers);
    require(reader, first >= 1 && first <= max_i64(1, order) && last >= min_i64(order, first) &&
                        last <= order);
    return reader->bad ? 0 : last - first + 1;
}

static void read_eigenproblem(struct reader *reader, struct problem *problem, bool hermitian)
{
    problem->job = read_choice(reader, "NV", 0);
    problem->range = read_choice(reader, "AVI", 0);
    problem->uplo = read_uplo(reader);
    const int64_t order = problem->m = problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    const int64_t most_values = read_range(reader, problem, order);
    for (size_t i = ABSTOL; i <= W; i++)
        problem->extras[i] = read_pointer(reader);
    problem->writes_a = true;
    problem->writes_b = problem->job == 'V';
    problem->k = problem->writes_b ? most_values : 0;
    problem->b = read_matrix(reader, problem->writes_b ? order : 0, problem->k);
    problem->extras[ISUPPZ] = read_pointer(reader);
    read_work(reader, problem, WORK_ELEMENTS, times(hermitian ? 2 : 26, order));
    if (hermitian)
        read_work(reader, problem, WORK_REALS, times(24, order));
    read_work(reader, problem, WORK_INTEGERS, times(10, order));
    problem->info = read_pointer(reader);
    problem->unsupported = order == 1; /* which need not bring the workspace that the steps take */
    problem->flops = eigenproblem_flops(order, problem->k);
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
    char *work = call->dry ? (char *)DRY_WORKSPACE_ADDRESS : problem->work[WORK_ELEMENTS].base;
    char *after_tau = work + view_column_bytes(problem->a);
    void *reals = element->is_complex && !call->dry ? problem->work[WORK_REALS].base : after_tau;
    void *spare = real_address(element, reals, 4 * order);
    return (struct solver){.t = {.order = order,
                                 .tau = work,
                                 .diagonal = reals,
                                 .beside = real_address(element, reals, order),
                                 .elements = element->is_complex ? after_tau : spare,
                                 .element_count = order,
                                 .reflectors = problem->a},
                           .diagonal_copy = real_address(element, reals, 2 * order),
                           .beside_copy = real_address(element, reals, 3 * order),
                           .reals = spare,
                           .integers = problem->work[WORK_INTEGERS].base};
}

static void copy_reals(const struct call *call, void *to, const void *from, int64_t count)
{
    if (!call->dry)
        memcpy(to, from, (size_t)count * element_real(call->element)->bytes);
}

/* T = S*W*S' in full, by the faster solvers. False if they fail. */
static bool solve_all(struct call *call, const struct problem *problem, struct solver *solver)
{
    struct tridiagonal *t = &solver->t;
    void *const *extras = problem->extras;
    struct view z = problem->b;
    int64_t info = 0;
    copy_reals(call, solver->beside_copy, t->beside, t->order - 1);
    if (problem->job == 'N') {
        copy_reals(call, extras[W], t->diagonal, t->order);
        kernel_run(call, &sterf_kernel,
                   ARGUMENTS(&t->order, extras[W], solver->beside_copy, &info));
    } else {
        const double epsilon = call->element->is_single ? FLT_EPSILON : DBL_EPSILON;
        int64_t tries_high_accuracy =
            real_get(call->element, extras[ABSTOL], 0) <= 2 * (double)t->order * epsilon;
        void *unused = WORD(&call->element->zero);
        copy_reals(call, solver->diagonal_copy, t->diagonal, t->order);
        subdriver_run(call, &stemr_kernel,
                      ARGUMENTS("V", "A", &t->order, solver->diagonal_copy, solver->beside_copy,
                                unused, unused, unused, unused, extras[M], extras[W], z.base,
                                &z.leading, &t->order, extras[ISUPPZ], &tries_high_accuracy,
                                solver->reals, INTEGER(20 * t->order), solver->integers,
                                INTEGER(10 * t->order), &info, FLAG_LENGTH, FLAG_LENGTH),
                      &z, 1);
    }
    integer_set(call, extras[M], 0, t->order);
    return integer_get(call, &info, 0) == 0;
}

/* By selection, which moves each column at most twice. */
static void sort_pairs(const struct element *element, void *values, struct view vectors)
{
    for (int64_t place = 0; place < vectors.columns; place++) {
        const double displaced = real_get(element, values, place);
        int64_t least = place;
        for (int64_t i = place + 1; i < vectors.columns; i++)
            if (real_get(element, values, i) < real_get(element, values, least))
                least = i;
        real_set(element, values, place, real_get(element, values, least));
        real_set(element, values, least, displaced);
        view_swap_columns(vectors, place, least);
    }
}

/* The part of T = S*W*S' that RANGE asks for, by bisection and inverse iteration. Returns INFO. */
static int64_t solve_some(struct call *call, const struct problem *problem, struct solver *solver)
{
    struct tridiagonal *t = &solver->t;
    const struct element *element = call->element;
    void *const *extras = problem->extras;
    union scalar lower = element->zero, upper = element->zero, tolerance;
    if (problem->range == 'V') {
        real_set(element, &lower, 0, t->scale * real_get(element, extras[VL], 0));
        real_set(element, &upper, 0, t->scale * real_get(element, extras[VU], 0));
    }
    const double asked = real_get(element, extras[ABSTOL], 0);
    real_set(element, &tolerance, 0, asked > 0 ? t->scale * asked : asked);
    /* T falls into diagonal blocks. These say which each value belongs to, and where each ends. */
    void *blocks = solver->integers;
    void *ends = integer_address(call, solver->integers, t->order);
    void *failures = integer_address(call, solver->integers, 2 * t->order);
    void *spare = integer_address(call, solver->integers, 3 * t->order);
    int64_t info = 0;
    integer_set(call, extras[M], 0, 0);
    kernel_run(call, &stebz_kernel,
               ARGUMENTS(WORD(&problem->range), problem->job == 'V' ? "B" : "E", &t->order, &lower,
                         &upper, extras[IL], extras[IU], &tolerance, t->diagonal, t->beside,
                         extras[M], INTEGER(0), extras[W], blocks, ends, solver->reals, spare,
                         &info, FLAG_LENGTH, FLAG_LENGTH));
    if (problem->job == 'V') {
        struct view z = view_columns(problem->b, (struct span){0, integer_get(call, extras[M], 0)});
        subdriver_run(call, &stein_kernel,
                      ARGUMENTS(&t->order, t->diagonal, t->beside, extras[M], extras[W], blocks,
                                ends, z.base, &z.leading, solver->reals, spare, failures, &info),
                      &z, 1);
        sort_pairs(element, extras[W], z);
    }
    return integer_get(call, &info, 0);
}

static bool wants_all(const struct call *call, const struct problem *problem)
{
    return problem->range == 'A' ||
           (problem->range == 'I' && integer_get(call, problem->extras[IL], 0) == 1 &&
            integer_get(call, problem->extras[IU], 0) == problem->n);
}

static bool run_eigenproblem(struct call *call, const struct problem *problem)
{
    struct solver solver = lay_out(call, problem);
    if (!tridiagonal_reduce(call, problem, &solver.t))
        return false;
    const bool solved = wants_all(call, problem) && solve_all(call, problem, &solver);
    const int64_t info = solved ? 0 : solve_some(call, problem, &solver);
    const int64_t found = integer_get(call, problem->extras[M], 0);
    tridiagonal_unscale(call, &solver.t, problem->extras[W], found);
    if (problem->job == 'V')
        tridiagonal_transform_back(call, &solver.t,
                                   view_columns(problem->b, (struct span){0, found}));
    integer_set(call, problem->info, 0, info);
    return true;
}

static void read_syevr(struct reader *reader, struct problem *problem)
{
    read_eigenproblem(reader, problem, false);
}

static void read_heevr(struct reader *reader, struct problem *problem)
{
    read_eigenproblem(reader, problem, true);
}

DEFINE_MEASURE(syevr)
DEFINE_MEASURE(heevr)

#define UP_TO_WORK "JOBZ=V RANGE=A UPLO N A LDA VL VU IL IU ABSTOL M W Z LDZ ISUPPZ WORK LWORK"
#define KERNELS TRIDIAGONAL_KERNELS, &stemr_kernel, &stebz_kernel, &stein_kernel

const struct routine syevr_routine = {.name = "syevr",
                                      .signature = UP_TO_WORK " IWORK LIWORK INFO",
                                      .kernels = {KERNELS},
                                      .is_lapack = true,
                                      .is_never_optimised = true,
                                      .read = read_syevr,
                                      .measure = measure_syevr,
                                      .kept_bytes = tridiagonal_kept_bytes,
                                      .run = run_eigenproblem};
const struct routine heevr_routine = {.name = "heevr",
                                      .signature = UP_TO_WORK " RWORK LRWORK IWORK LIWORK INFO",
                                      .kernels = {KERNELS},
                                      .is_lapack = true,
                                      .is_never_optimised = true,
                                      .read = read_heevr,
                                      .measure = measure_heevr,
                                      .kept_bytes = tridiagonal_kept_bytes,
                                      .run = run_eigenproblem};
