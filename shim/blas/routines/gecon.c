/*
 * The reciprocal condition numbers of gecon, pocon and trcon. The library's lacn2 estimates the
 * norm of the inverse from a few solves, in each of which the factors stream past one vector. The
 * library guards its solves against overflow, so a matrix that comes near that is left to it.
 */
#include "shim/blas/routines/internal.h"

#include <math.h>

static const struct kernel lacn2_kernel = {.name = "lacn2"};

enum { ANORM, RCOND }; /* the problem's extras. Its job is the norm, 'O' or 'I' */

static char read_norm(struct reader *reader)
{
    if (*(const char *)*reader->word != '1')
        return read_choice(reader, "OI", 0);
    read_pointer(reader);
    return 'O';
}

/* From N on. */
static void read_estimate(struct reader *reader, struct problem *problem, bool has_norm)
{
    const int64_t order = problem->m = problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    if (has_norm) {
        const double norm =
            real_get(reader->element, problem->extras[ANORM] = read_pointer(reader), 0);
        require(reader, norm >= 0 && isfinite(norm));
        problem->unsupported = norm == 0; /* for which the library touches nothing */
    }
    problem->extras[RCOND] = read_pointer(reader);
    problem->work[WORK_ELEMENTS].base = read_pointer(reader);
    problem->work[reader->element->is_complex ? WORK_REALS : WORK_INTEGERS].base =
        read_pointer(reader);
    problem->info = read_pointer(reader);
    problem->flops = volume(order, order, has_norm ? 2 * USUAL_SOLVES : USUAL_SOLVES);
}

static void read_gecon(struct reader *reader, struct problem *problem)
{
    problem->job = read_norm(reader);
    read_estimate(reader, problem, true);
}

static void read_pocon(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    read_estimate(reader, problem, true);
}

static void read_trcon(struct reader *reader, struct problem *problem)
{
    problem->job = read_norm(reader);
    problem->uplo = read_uplo(reader);
    problem->diagonal = read_diagonal(reader);
    read_estimate(reader, problem, false);
}

/* A is the product of these triangles, each of which lies in the problem's `a`. */
struct factors {
    size_t count;
    struct triangular of[2];
};

/* x := inverse(A)*x, or inverse(A')*x */
static void solve(struct call *call, struct view a, struct factors factors, bool is_adjoint,
                  struct view x)
{
    for (size_t i = 0; i < factors.count; i++) {
        struct triangular how = factors.of[is_adjoint ? factors.count - 1 - i : i];
        how.transpose = (how.transpose == 'N') == is_adjoint ? 'C' : 'N';
        solve_streamed(call, how, a, x);
    }
}

/* lacn2's state between its requests for solves. */
struct estimator {
    void *signs;
    union scalar norm;
    int64_t request, state[3];
    bool is_done;
};

/* The column after x is lacn2's too. */
static void ask_estimator(struct call *call, struct view x, void *estimator)
{
    struct estimator *own = estimator;
    void *v = view_at(x, 0, 1);
    kernel_run(
        call, &lacn2_kernel,
        call->element->is_complex
            ? ARGUMENTS(&x.rows, v, x.base, &own->norm, &own->request, own->state)
            : ARGUMENTS(&x.rows, v, x.base, own->signs, &own->norm, &own->request, own->state));
    own->is_done = own->request == 0;
}

/* Of the inverse, or 0 if the library has to judge. */
static double estimate_norm(struct call *call, const struct problem *problem,
                            struct factors factors)
{
    const struct view a = problem->a;
    const struct view x = view_of_array(problem->work[WORK_ELEMENTS].base, a.rows, a.element_bytes);
    struct estimator estimator = {problem->work[WORK_INTEGERS].base, .norm = call->element->one};
    for (int64_t solves = 0;; solves++) {
        estimator.is_done = solves == USUAL_SOLVES;
        compute(call, ask_estimator, x, &estimator);
        if (estimator.is_done)
            return real_get(call->element, &estimator.norm, 0);
        solve(call, a, factors, (estimator.request == 1) == (problem->job == 'I'), x);
        if (!(entries_largest(call, x) < (call->element->is_single ? 0x1p90 : 0x1p900)))
            return 0;
    }
}

static double magnitude_of(const struct element *element, const void *entry)
{
    const double real = fabs(real_get(element, entry, 0));
    const double imaginary = element->is_complex ? fabs(real_get(element, entry, 1)) : 0;
    if (real == 0 || imaginary == 0)
        return real + imaginary;
    const double larger = real > imaginary ? real : imaginary;
    const double ratio = (real > imaginary ? imaginary : real) / larger;
    return larger * sqrt(1 + ratio * ratio);
}

struct summand {
    const struct problem *problem;
    struct panel panel;
};

/* Adds a panel's magnitudes to the sums of their columns or rows. The first panel starts those. */
static void add_magnitudes(struct call *call, struct view sums, void *summand)
{
    const struct problem *problem = ((struct summand *)summand)->problem;
    const struct panel panel = ((struct summand *)summand)->panel;
    const bool is_unit = problem->diagonal == 'U';
    const struct element *element = call->element;
    for (int64_t i = 0; panel.columns.first == 0 && i < sums.rows; i++)
        real_set(element, sums.base, i, is_unit);
    for (int64_t j = panel.columns.first; j < span_end(panel.columns); j++) {
        const struct span rows = triangle_rows(problem->uplo, (struct span){j, 1}, sums.rows);
        for (int64_t i = rows.first; i < span_end(rows); i++) {
            void *sum = view_at(sums, problem->job == 'I' ? i : j, 0);
            const void *entry = view_at(panel.view, i - panel.rows.first, j - panel.columns.first);
            if (!is_unit || i != j)
                real_set(element, sum, 0, real_get(element, sum, 0) + magnitude_of(element, entry));
        }
    }
}

/* The largest sum of magnitudes in a column or a row. The sums are gathered in WORK. */
static double triangle_norm(struct call *call, const struct problem *problem)
{
    const struct view sums = view_of_array(problem->work[WORK_ELEMENTS].base, problem->a.rows,
                                           element_real(call->element)->bytes);
    const struct panel_walk walk = {problem->a, problem->uplo, false};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);)
        compute(call, add_magnitudes, sums, &(struct summand){problem, panel});
    return entries_largest(call, sums);
}

static bool run_estimate(struct call *call, const struct problem *problem, struct factors factors)
{
    const struct view a = problem->a;
    if (problem->diagonal != 'U' && entries_find_zero_on_diagonal(call, a) != 0)
        return false;
    next_block(call, &(struct block_needs){.rows = a.rows, .factor = a}, 1, &(struct span){0});
    const double norm = problem->extras[ANORM] ? real_get(call->element, problem->extras[ANORM], 0)
                                               : triangle_norm(call, problem);
    const double inverse_norm = isfinite(norm) ? estimate_norm(call, problem, factors) : 0;
    if (inverse_norm == 0)
        return false;
    real_set(call->element, problem->extras[RCOND], 0, 1 / inverse_norm / norm);
    integer_set(call, problem->info, 0, 0);
    return true;
}

static bool run_gecon(struct call *call, const struct problem *problem)
{
    return run_estimate(call, problem,
                        (struct factors){2, {{'L', 'L', 'N', 'U'}, {'L', 'U', 'N', 'N'}}});
}

static bool run_pocon(struct call *call, const struct problem *problem)
{
    const char uplo = problem->uplo;
    return run_estimate(call, problem,
                        (struct factors){2,
                                         {{'L', uplo, uplo == 'L' ? 'N' : 'C', 'N'},
                                          {'L', uplo, uplo == 'L' ? 'C' : 'N', 'N'}}});
}

static bool run_trcon(struct call *call, const struct problem *problem)
{
    return run_estimate(call, problem,
                        (struct factors){1, {{'L', problem->uplo, 'N', problem->diagonal}}});
}

#define DEFINE_ESTIMATOR(routine_name, up_to_rcond)                                                \
    DEFINE_ROUTINE(routine_name, read_##routine_name, run_##routine_name,                          \
                   .signature = up_to_rcond " RCOND WORK IWORK INFO",                              \
                   .kernels = {&lacn2_kernel, &trsm_kernel, &gemm_kernel}, .is_lapack = true,      \
                   .is_never_optimised = true);

DEFINE_ESTIMATOR(gecon, "NORM=O N A LDA ANORM")
DEFINE_ESTIMATOR(pocon, "UPLO N A LDA ANORM")
DEFINE_ESTIMATOR(trcon, "NORM=O UPLO DIAG N A LDA")
