/*
 * The reciprocal condition numbers of gecon, pocon and trcon. The library's lacn2 estimates the
 * norm of the inverse from a few solves, in each of which the factors stream past one vector. The
 * library guards its solves against overflow, so a matrix that comes near that is left to it.
 */
#include "shim/blas/kernels/entries.h"
#include "shim/blas/loops/panels.h"
#include "shim/blas/schedule/blocks.h"

#include <math.h>

static const struct kernel lacn2_kernel = {.name = "lacn2"};

enum { ANORM, RCOND }; /* the problem's extras. Its job is the norm, 'O' or 'I' */
/* lacn2 asks for 4 to 11 solves, and most often for this many. */
enum { USUAL_SOLVES = 5 };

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

/* Of the inverse, or 0 if the library has to judge. */
static double estimate_norm(struct call *call, const struct problem *problem,
                            struct factors factors)
{
    const struct view a = problem->a;
    struct view x = {problem->work[WORK_ELEMENTS].base, a.rows, 1, a.rows, a.element_bytes, false};
    void *v = view_at(x, 0, 1), *signs = problem->work[WORK_INTEGERS].base;
    union scalar norm = call->element->one;
    int64_t request = 0, state[3] = {0};
    for (int64_t solves = 0;; solves++) {
        kernel_run(call, &lacn2_kernel,
                   call->element->is_complex
                       ? ARGUMENTS(&x.rows, v, x.base, &norm, &request, state)
                       : ARGUMENTS(&x.rows, v, x.base, signs, &norm, &request, state));
        if (call->dry ? solves == USUAL_SOLVES : request == 0)
            return real_get(call->element, &norm, 0);
        solve(call, a, factors, (request == 1) == (problem->job == 'I'), x);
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

/* The largest sum of magnitudes in a column or a row. The sums are gathered in WORK. */
static double triangle_norm(struct call *call, const struct problem *problem)
{
    const struct view a = problem->a;
    const bool is_unit = problem->diagonal == 'U';
    const struct element *element = call->element;
    void *sums = problem->work[WORK_ELEMENTS].base;
    for (int64_t i = 0; !call->dry && i < a.rows; i++)
        real_set(element, sums, i, is_unit);
    const struct panel_walk walk = {a, problem->uplo, false};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);) {
        for (int64_t j = panel.columns.first; !call->dry && j < span_end(panel.columns); j++) {
            const struct span rows = triangle_rows(walk.uplo, (struct span){j, 1}, a.rows);
            for (int64_t i = rows.first; i < span_end(rows); i++) {
                const int64_t line = problem->job == 'I' ? i : j;
                const void *entry =
                    view_at(panel.view, i - panel.rows.first, j - panel.columns.first);
                if (!is_unit || i != j)
                    real_set(element, sums, line,
                             real_get(element, sums, line) + magnitude_of(element, entry));
            }
        }
    }
    return entries_largest(
        call, (struct view){sums, a.rows, 1, a.rows, element_real(element)->bytes, false});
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
    DEFINE_MEASURE(routine_name)                                                                   \
    const struct routine routine_name##_routine = {                                                \
        .name = #routine_name,                                                                     \
        .signature = up_to_rcond " RCOND WORK IWORK INFO",                                         \
        .kernels = {&lacn2_kernel, &trsm_kernel, &gemm_kernel},                                    \
        .is_lapack = true,                                                                         \
        .is_never_optimised = true,                                                                \
        .read = read_##routine_name,                                                               \
        .measure = measure_##routine_name,                                                         \
        .run = run_##routine_name};

DEFINE_ESTIMATOR(gecon, "NORM=O N A LDA ANORM")
DEFINE_ESTIMATOR(pocon, "UPLO N A LDA ANORM")
DEFINE_ESTIMATOR(trcon, "NORM=O UPLO DIAG N A LDA")
