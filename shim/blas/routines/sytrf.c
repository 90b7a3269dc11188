/*
 * Symmetric and Hermitian indefinite systems. The search for a pivot may visit any row or column
 * that is left, so the library's own routines work on a resident copy of the triangle.
 */
#include "shim/blas/routines/internal.h"

#include <math.h>

/* The library's routines for a symmetric matrix, or for a Hermitian one. */
struct family {
    struct kernel factor, solve, estimate;
    struct kernel solve_many; /* it is faster, but changes the factors while it runs */
};

static const struct family sy = {
    {.name = "sytrf"}, {.name = "sytrs"}, {.name = "sycon"}, {.name = "sytrs2"}};
static const struct family he = {
    {.name = "hetrf"}, {.name = "hetrs"}, {.name = "hecon"}, {.name = "hetrs2"}};

enum { ANORM, RCOND }; /* the extras of a condition estimate */

static void read_factors(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    const int64_t order = problem->m = problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    problem->pivots = read_pointer(reader);
}

static void read_factorisation(struct reader *reader, struct problem *problem)
{
    read_factors(reader, problem);
    read_work(reader, problem, WORK_ELEMENTS, 1);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = volume(problem->m, problem->m, problem->m) / 3;
}

static void read_solution(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    read_system(reader, problem, true);
}

static void read_driver(struct reader *reader, struct problem *problem)
{
    read_solution(reader, problem);
    reader->word--; /* WORK and LWORK come before INFO */
    read_work(reader, problem, WORK_ELEMENTS, 1);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = add_u64(problem->flops, volume(problem->m, problem->m, problem->m) / 3);
}

static void read_estimate(struct reader *reader, struct problem *problem)
{
    read_factors(reader, problem);
    const double norm = real_get(reader->element, problem->extras[ANORM] = read_pointer(reader), 0);
    require(reader, norm >= 0 && isfinite(norm));
    problem->extras[RCOND] = read_pointer(reader);
    problem->work[WORK_ELEMENTS].base = read_pointer(reader);
    if (!reader->element->is_complex)
        problem->work[WORK_INTEGERS].base = read_pointer(reader);
    problem->info = read_pointer(reader);
    problem->flops = volume(problem->m, problem->m, (int64_t)2 * USUAL_SOLVES);
}

static uint64_t factors_kept_bytes(const struct problem *problem)
{
    return half_matrix_bytes(problem->a);
}

static uint64_t factorisation_kept_bytes(const struct problem *problem)
{
    return half_matrix_kept_bytes(problem->a);
}

static struct view callers_work(const struct problem *problem)
{
    const struct work_array *work = &problem->work[WORK_ELEMENTS];
    return view_of_array(work->base, work->length, problem->a.element_bytes);
}

/* It leaves the factors in A, and in `half` too. False if there is no memory for that. */
static bool factor(struct call *call, const struct problem *problem, const struct family *family,
                   struct half_matrix *half)
{
    half_matrix_reserve_work(call, problem->a);
    if (!half_matrix_load(call, problem->a, problem->uplo, half))
        return false;
    struct view a = half->resident, work = half_matrix_work(call, half, callers_work(problem));
    kernel_run(call, &family->factor,
               ARGUMENTS(&half->uplo, &a.rows, a.base, &a.leading, problem->pivots, work.base,
                         &work.rows, problem->info, FLAG_LENGTH));
    call_advance(call, volume(a.rows, a.rows, a.rows) / 3);
    half_matrix_store(call, half, problem->a);
    return true;
}

static void solve(struct call *call, const struct problem *problem, const struct family *family,
                  struct half_matrix *half)
{
    struct view a = half->resident;
    const struct view work = callers_work(problem);
    struct block_needs needs = block_needs_of(problem->b, (struct view){0});
    needs.pinned_bytes = half_matrix_bytes(half->source);
    stage_reopen(&call->stage, problem->b);
    for (struct span span = {0}; next_block(call, &needs, problem->b.columns, &span);) {
        struct view b = resident(call, view_columns(problem->b, span), USE_UPDATE);
        if (work.rows >= a.rows) /* which only a driver has, whose A may be changed */
            kernel_run(call, &family->solve_many,
                       ARGUMENTS(&half->uplo, &a.rows, &b.columns, a.base, &a.leading,
                                 problem->pivots, b.base, &b.leading, work.base, problem->info,
                                 FLAG_LENGTH));
        else
            kernel_run(call, &family->solve,
                       ARGUMENTS(&half->uplo, &a.rows, &b.columns, a.base, &a.leading,
                                 problem->pivots, b.base, &b.leading, problem->info, FLAG_LENGTH));
        call_advance(call, 2 * volume(a.rows, a.rows, b.columns));
        block_store(call);
    }
}

static bool run_factorisation(struct call *call, const struct problem *problem,
                              const struct family *family)
{
    struct half_matrix half;
    const bool has_run = factor(call, problem, family, &half);
    kept_release(call);
    return has_run;
}

static bool run_driver(struct call *call, const struct problem *problem,
                       const struct family *family)
{
    struct half_matrix half;
    const bool has_run = factor(call, problem, family, &half);
    if (has_run && integer_get(call, problem->info, 0) == 0)
        solve(call, problem, family, &half);
    kept_release(call);
    return has_run;
}

static bool run_solution(struct call *call, const struct problem *problem,
                         const struct family *family)
{
    struct half_matrix half;
    if (!half_matrix_load(call, problem->a, problem->uplo, &half))
        return false;
    solve(call, problem, family, &half);
    kept_release(call);
    return true;
}

static bool run_estimate(struct call *call, const struct problem *problem,
                         const struct family *family)
{
    struct half_matrix half;
    if (!half_matrix_load(call, problem->a, problem->uplo, &half))
        return false;
    struct view a = half.resident;
    const bool is_complex = call->element->is_complex;
    kernel_run(call, &family->estimate,
               ARGUMENTS(&half.uplo, &a.rows, a.base, &a.leading, problem->pivots,
                         problem->extras[ANORM], problem->extras[RCOND],
                         problem->work[WORK_ELEMENTS].base,
                         is_complex ? problem->info : problem->work[WORK_INTEGERS].base,
                         is_complex ? FLAG_LENGTH : problem->info, FLAG_LENGTH));
    kept_release(call);
    return true;
}

#define DEFINE_MEMBER(routine_name, family, step, arguments, kept, ...)                            \
    static bool run_##routine_name(struct call *call, const struct problem *problem)               \
    {                                                                                              \
        return run_##step(call, problem, &(family));                                               \
    }                                                                                              \
    DEFINE_ROUTINE(routine_name, read_##step, run_##routine_name,                                  \
                   .signature = "UPLO N " arguments " INFO", .kernels = {__VA_ARGS__},             \
                   .is_lapack = true, .is_never_optimised = true,                                  \
                   .kept_bytes = kept##_kept_bytes);

#define DEFINE_FAMILY(family)                                                                      \
    DEFINE_MEMBER(family##trf, family, factorisation, "A LDA IPIV WORK LWORK", factorisation,      \
                  &(family).factor)                                                                \
    DEFINE_MEMBER(family##trs, family, solution, "NRHS A LDA IPIV B LDB", factors,                 \
                  &(family).solve)                                                                 \
    DEFINE_MEMBER(family##sv, family, driver, "NRHS A LDA IPIV B LDB WORK LWORK", factorisation,   \
                  &(family).factor, &(family).solve, &(family).solve_many)                         \
    DEFINE_MEMBER(family##con, family, estimate, "A LDA IPIV ANORM RCOND WORK {IWORK}", factors,   \
                  &(family).estimate)

DEFINE_FAMILY(sy)
DEFINE_FAMILY(he)
