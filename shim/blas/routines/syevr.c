/*
 * Eigenvalues and eigenvectors of a symmetric or Hermitian matrix, in three steps:
 *
 *     A = Q*T*Q'   with one triangle of A resident, since each column takes a pass over it
 *     T = S*W*S'   with S written into Z where that lies
 *     Z := Q*S     a block of columns at a time, while the reflectors of Q stream past from A
 */
#include "shim/blas/engine/blocks.h"
#include "shim/blas/engine/half_matrix.h"
#include "shim/blas/engine/panels.h"
#include "shim/blas/engine/subdriver.h"

#include <float.h>
#include <math.h>

static const struct kernel scal_kernel = {"scal", .is_always_real = true};
static const struct kernel sytrd_kernel = {"sytrd", .complex_name = "hetrd"};
static const struct kernel sterf_kernel = {"sterf", .is_always_real = true};
static const struct kernel stemr_kernel = {.name = "stemr"};
static const struct kernel stebz_kernel = {"stebz", .is_always_real = true};
static const struct kernel stein_kernel = {.name = "stein"};
static const struct kernel ormqr_kernel = {"ormqr", .complex_name = "unmqr"};
static const struct kernel ormql_kernel = {"ormql", .complex_name = "unmql"};

/* The problem's extras. Its `a` is A, and its `b` is Z. */
enum { VL, VU, IL, IU, ABSTOL, M, W, ISUPPZ };

/* The most reflectors that LAPACK applies at once. Its workspace grows with that. */
enum { MOST_REFLECTORS = 64 };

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
    problem->flops =
        add_u64(volume(order, order, order) / 3 * 4, mul_u64(2, volume(order, order, problem->k)));
}

/* T, and the rest of the caller's work arrays. Each of the first five has `order` entries. */
struct tridiagonal {
    void *tau; /* the factors of Q's reflectors */
    void *diagonal, *beside;
    void *diagonal_copy, *beside_copy; /* for the solvers that overwrite them */
    void *reals;                       /* 20 for each row */
    void *integers;                    /* 10 for each row */
    void *elements;                    /* 1 for each row; may share memory with `reals` */
    int64_t order;
    double scale; /* T is that of scale*A */
};

static struct tridiagonal lay_out(const struct call *call, const struct problem *problem)
{
    const struct element *element = call->element;
    const int64_t order = problem->n;
    char *work = call->dry ? (char *)DRY_WORKSPACE_ADDRESS : problem->work[WORK_ELEMENTS].base;
    char *after_tau = work + view_column_bytes(problem->a);
    void *reals = element->is_complex && !call->dry ? problem->work[WORK_REALS].base : after_tau;
    void *spare = real_address(element, reals, 4 * order);
    return (struct tridiagonal){.tau = work,
                                .diagonal = reals,
                                .beside = real_address(element, reals, order),
                                .diagonal_copy = real_address(element, reals, 2 * order),
                                .beside_copy = real_address(element, reals, 3 * order),
                                .reals = spare,
                                .integers = problem->work[WORK_INTEGERS].base,
                                .elements = element->is_complex ? after_tau : spare,
                                .order = order,
                                .scale = 1};
}

/* The shape of the workspace with which reflectors are applied fastest to `columns`. */
static struct view reflector_work_shape(struct view a, int64_t columns)
{
    return (struct view){.rows = (columns + MOST_REFLECTORS + 1) * MOST_REFLECTORS,
                         .columns = 1,
                         .element_bytes = a.element_bytes};
}

/* One column. With no memory for it, the caller's WORK serves for one reflector at a time. */
static struct view reflector_work(struct call *call, const struct tridiagonal *t, struct view a)
{
    const struct view work = stage_scratch(&call->stage, reflector_work_shape(a, a.columns));
    return work.base ? work : (struct view){.base = t->elements, .rows = t->order, .columns = 1};
}

static uint64_t kept_bytes(const struct problem *problem)
{
    const struct view a = problem->a;
    return a.on_disk ? add_u64(half_matrix_bytes(a), view_bytes(reflector_work_shape(a, a.columns)))
                     : 0;
}

static void scale_reals(const struct call *call, void *reals, int64_t count, double factor)
{
    union scalar by;
    real_set(call->element, &by, 0, factor);
    kernel_run(call, &scal_kernel, ARGUMENTS(&count, &by, reals, INTEGER(1)));
}

static int64_t reals_in(const struct call *call, struct view column)
{
    return column.rows * (call->element->is_complex ? 2 : 1);
}

/* Of any real or imaginary part, or NaN if one is. The diagonal counts as real. */
static double largest_magnitude(const struct call *call, const struct half_matrix *a)
{
    double largest = 0;
    for (int64_t index = 0; index < a->resident.columns; index++) {
        const struct view column = half_matrix_column(a, index);
        const int64_t count = reals_in(call, column);
        const int64_t ignored = !call->element->is_complex ? -1 : a->uplo == 'L' ? 1 : count - 1;
        for (int64_t i = 0; i < count; i++) {
            const double magnitude = fabs(real_get(call->element, column.base, i));
            if (i != ignored && (magnitude > largest || isnan(magnitude)))
                largest = magnitude;
        }
    }
    return largest;
}

/*
 * A := scale*A, where LAPACK's solvers would underflow or overflow. With s the least normal number,
 * its safe range is from sqrt(s/epsilon) to the fourth root of 1/s.
 */
static double scale_into_range(const struct call *call, const struct half_matrix *a)
{
    const double least = call->element->is_single ? M_SQRT2 * 0x1p-52 : 0x1p-485;
    const double most = M_SQRT2 * (call->element->is_single ? 0x1p31 : 0x1p255);
    const double largest = call->dry ? 1 : largest_magnitude(call, a);
    const double scale = largest > 0 && largest < least ? least / largest
                         : largest > most               ? most / largest
                                                        : 1;
    for (int64_t index = 0; scale != 1 && index < a->resident.columns; index++) {
        const struct view column = half_matrix_column(a, index);
        scale_reals(call, column.base, reals_in(call, column), scale);
    }
    return scale;
}

/* scale*A = Q*T*Q'. If eigenvectors are wanted, the reflectors of Q replace the triangle of A. */
static bool reduce(struct call *call, const struct problem *problem, struct tridiagonal *t)
{
    const uint64_t work_bytes = view_bytes(reflector_work_shape(problem->a, t->order));
    call->cost.fixed_bytes += work_bytes;
    struct half_matrix a;
    if (!half_matrix_load(call, problem->a, problem->uplo, &a))
        return false;
    t->scale = scale_into_range(call, &a);
    struct view work = reflector_work(call, t, a.resident);
    kernel_run(call, &sytrd_kernel,
               ARGUMENTS(&a.uplo, &t->order, a.resident.base, &a.resident.leading, t->diagonal,
                         t->beside, t->tau, work.base, &work.rows, INTEGER(0), FLAG_LENGTH));
    call_advance(call, volume(t->order, t->order, t->order) / 3 * 4);
    if (problem->job == 'V')
        half_matrix_store(call, &a);
    half_matrix_release(call, &a);
    return true;
}

static void copy_reals(const struct call *call, void *to, const void *from, int64_t count)
{
    if (!call->dry)
        memcpy(to, from, (size_t)count * element_real(call->element)->bytes);
}

/* T = S*W*S' in full, by the faster solvers. False if they fail. */
static bool solve_all(struct call *call, const struct problem *problem, struct tridiagonal *t)
{
    void *const *extras = problem->extras;
    struct view z = problem->b;
    int64_t info = 0;
    copy_reals(call, t->beside_copy, t->beside, t->order - 1);
    if (problem->job == 'N') {
        copy_reals(call, extras[W], t->diagonal, t->order);
        kernel_run(call, &sterf_kernel, ARGUMENTS(&t->order, extras[W], t->beside_copy, &info));
    } else {
        const double epsilon = call->element->is_single ? FLT_EPSILON : DBL_EPSILON;
        int64_t tries_high_accuracy =
            real_get(call->element, extras[ABSTOL], 0) <= 2 * (double)t->order * epsilon;
        void *unused = WORD(&call->element->zero);
        copy_reals(call, t->diagonal_copy, t->diagonal, t->order);
        subdriver_run(call, &stemr_kernel,
                      ARGUMENTS("V", "A", &t->order, t->diagonal_copy, t->beside_copy, unused,
                                unused, unused, unused, extras[M], extras[W], z.base, &z.leading,
                                &t->order, extras[ISUPPZ], &tries_high_accuracy, t->reals,
                                INTEGER(20 * t->order), t->integers, INTEGER(10 * t->order), &info,
                                FLAG_LENGTH, FLAG_LENGTH),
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
static int64_t solve_some(struct call *call, const struct problem *problem, struct tridiagonal *t)
{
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
    void *blocks = t->integers;
    void *ends = integer_address(call, t->integers, t->order);
    void *failures = integer_address(call, t->integers, 2 * t->order);
    void *spare = integer_address(call, t->integers, 3 * t->order);
    int64_t info = 0;
    integer_set(call, extras[M], 0, 0);
    kernel_run(call, &stebz_kernel,
               ARGUMENTS(WORD(&problem->range), problem->job == 'V' ? "B" : "E", &t->order, &lower,
                         &upper, extras[IL], extras[IU], &tolerance, t->diagonal, t->beside,
                         extras[M], INTEGER(0), extras[W], blocks, ends, t->reals, spare, &info,
                         FLAG_LENGTH, FLAG_LENGTH));
    if (problem->job == 'V') {
        struct view z = view_columns(problem->b, (struct span){0, integer_get(call, extras[M], 0)});
        subdriver_run(call, &stein_kernel,
                      ARGUMENTS(&t->order, t->diagonal, t->beside, extras[M], extras[W], blocks,
                                ends, z.base, &z.leading, t->reals, spare, failures, &info),
                      &z, 1);
        sort_pairs(element, extras[W], z);
    }
    return integer_get(call, &info, 0);
}

/* block := Q*block. The reflectors lie beside the diagonal, so one row is left as it is. */
static void apply_reflectors(struct call *call, const struct problem *problem,
                             const struct tridiagonal *t, struct view block)
{
    const bool lower = problem->uplo == 'L';
    const struct span rows = {lower, t->order - 1};
    const struct span columns = {!lower, t->order - 1};
    const struct panel_walk walk = {view_part(problem->a, rows, columns), problem->uplo,
                                    .backward = lower};
    struct view work = reflector_work(call, t, block);
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);) {
        struct view target = view_rows(view_rows(block, rows), panel.rows);
        void *tau = (char *)t->tau + panel.columns.first * call->element->bytes;
        kernel_run(call, lower ? &ormqr_kernel : &ormql_kernel,
                   ARGUMENTS("L", "N", &target.rows, &target.columns, &panel.columns.count,
                             panel.view.base, &panel.view.leading, tau, target.base,
                             &target.leading, work.base, &work.rows, INTEGER(0), FLAG_LENGTH,
                             FLAG_LENGTH));
        call_advance(call, 4 * volume(target.rows, target.columns, panel.columns.count));
    }
}

/* Z := Q*Z */
static void transform_back(struct call *call, const struct problem *problem,
                           const struct tridiagonal *t, struct view z)
{
    const struct block_needs needs = block_needs_of(z, problem->a);
    stage_open(&call->stage, z);
    for (struct span span = {0}; next_block(call, &needs, z.columns, &span);) {
        apply_reflectors(call, problem, t, block_load(&call->stage, view_columns(z, span)));
        block_store(&call->stage, (struct triangle){0});
    }
}

static bool wants_all(const struct call *call, const struct problem *problem)
{
    return problem->range == 'A' ||
           (problem->range == 'I' && integer_get(call, problem->extras[IL], 0) == 1 &&
            integer_get(call, problem->extras[IU], 0) == problem->n);
}

static bool run_eigenproblem(struct call *call, const struct problem *problem)
{
    struct tridiagonal t = lay_out(call, problem);
    if (!reduce(call, problem, &t))
        return false;
    const bool solved = wants_all(call, problem) && solve_all(call, problem, &t);
    const int64_t info = solved ? 0 : solve_some(call, problem, &t);
    const int64_t found = integer_get(call, problem->extras[M], 0);
    if (t.scale != 1)
        scale_reals(call, problem->extras[W], found, 1 / t.scale);
    if (problem->job == 'V')
        transform_back(call, problem, &t, view_columns(problem->b, (struct span){0, found}));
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
/* gemm is not called here, but says which BLAS the others use. */
#define KERNELS                                                                                    \
    &scal_kernel, &sytrd_kernel, &sterf_kernel, &stemr_kernel, &stebz_kernel, &stein_kernel,       \
        &ormqr_kernel, &ormql_kernel, &gemm_kernel

const struct routine syevr_routine = {.name = "syevr",
                                      .signature = UP_TO_WORK " IWORK LIWORK INFO",
                                      .kernels = {KERNELS},
                                      .is_lapack = true,
                                      .is_never_optimised = true,
                                      .read = read_syevr,
                                      .measure = measure_syevr,
                                      .kept_bytes = kept_bytes,
                                      .run = run_eigenproblem};
const struct routine heevr_routine = {.name = "heevr",
                                      .signature = UP_TO_WORK " RWORK LRWORK IWORK LIWORK INFO",
                                      .kernels = {KERNELS},
                                      .is_lapack = true,
                                      .is_never_optimised = true,
                                      .read = read_heevr,
                                      .measure = measure_heevr,
                                      .kept_bytes = kept_bytes,
                                      .run = run_eigenproblem};
