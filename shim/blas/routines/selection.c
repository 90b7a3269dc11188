#include "shim/blas/routines/selection.h"

const struct kernel stebz_kernel = {"stebz", .is_always_real = true};
const struct kernel stein_kernel = {.name = "stein"};

bool selection_is_all(const struct call *call, const struct problem *problem)
{
    return problem->range == 'A' ||
           (problem->range == 'I' && integer_get(call, problem->extras[IL], 0) == 1 &&
            integer_get(call, problem->extras[IU], 0) == problem->n);
}

struct tridiagonal selection_lay_out(const struct call *call, const struct problem *problem,
                                     int64_t reals_per_row)
{
    const struct element *element = call->element;
    const int64_t order = problem->n;
    char *work = problem->work[WORK_ELEMENTS].base;
    char *after_tau = work + view_column_bytes(problem->a);
    void *reals = element->is_complex ? problem->work[WORK_REALS].base : after_tau;
    return (struct tridiagonal){
        .order = order,
        .tau = work,
        .diagonal = reals,
        .beside = real_address(element, reals, order),
        .elements =
            element->is_complex ? after_tau : real_address(element, reals, reals_per_row * order),
        .element_count = order,
        .reflectors = problem->a};
}

int64_t selection_bisect(struct call *call, const struct problem *problem, struct tridiagonal *t,
                         void *reals, void *integers, void *failures)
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
    void *blocks = integers;
    void *ends = integer_address(call, integers, t->order);
    void *other_integers = integer_address(call, integers, 2 * t->order);
    int64_t info = 0;
    integer_set(call, extras[M], 0, 0);
    kernel_run(call, &stebz_kernel,
               ARGUMENTS(WORD(&problem->range), problem->job == 'V' ? "B" : "E", &t->order, &lower,
                         &upper, extras[IL], extras[IU], &tolerance, t->diagonal, t->beside,
                         extras[M], INTEGER(0), extras[W], blocks, ends, reals, other_integers,
                         &info, FLAG_LENGTH, FLAG_LENGTH));
    if (problem->job == 'V') {
        struct view z = view_columns(problem->b, (struct span){0, integer_get(call, extras[M], 0)});
        subdriver_run(call, &stein_kernel,
                      ARGUMENTS(&t->order, t->diagonal, t->beside, extras[M], extras[W], blocks,
                                ends, z.base, &z.leading, reals, other_integers, failures, &info),
                      &z, 1);
        sort_eigenpairs(element, extras[W], z);
    }
    return integer_get(call, &info, 0);
}

void selection_finish(struct call *call, const struct problem *problem, const struct tridiagonal *t,
                      int64_t info)
{
    const int64_t found = integer_get(call, problem->extras[M], 0);
    tridiagonal_unscale(call, t, problem->extras[W], found);
    if (problem->job == 'V')
        tridiagonal_transform_back(call, t, view_columns(problem->b, (struct span){0, found}));
    integer_set(call, problem->info, 0, info);
}
