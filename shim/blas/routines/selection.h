/* What syevr and syevx share, in which RANGE selects some or all of the eigenvalues. */
#ifndef SPILLWAY_BLAS_ROUTINES_SELECTION_H
#define SPILLWAY_BLAS_ROUTINES_SELECTION_H

#include "shim/blas/routines/tridiagonal.h"

extern const struct kernel stebz_kernel, stein_kernel;

#define SELECTION_KERNELS TRIDIAGONAL_KERNELS, &stebz_kernel, &stein_kernel
#define SELECTION_ARGUMENTS "VL VU IL IU ABSTOL M W Z LDZ"

/* The problem's extras. Its `a` is A, and its `b` is Z. */
enum { VL, VU, IL, IU, ABSTOL, M, W, SELECTION_EXTRAS };

/* How many eigenvalues there can be. A bound that RANGE does not ask for is never read. */
static inline int64_t read_range(struct reader *reader, struct problem *problem, int64_t order)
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

/* Up to LDZ. */
static inline void read_selection(struct reader *reader, struct problem *problem)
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
    problem->unsupported = order == 1; /* which need not bring the workspace that the steps take */
    problem->flops = eigenproblem_flops(order, problem->k);
}

/* The least length of a work array that has `factor` entries for each row. */
static inline int64_t length_for_rows(int64_t factor, const struct problem *problem)
{
    return problem->n > 1 ? work_length(0, factor, 0, problem->n) : 1;
}

bool selection_is_all(const struct call *call, const struct problem *problem);

/* Places T in the caller's work arrays. From its diagonal on, `reals_per_row` are left alone. */
struct tridiagonal selection_lay_out(const struct call *call, const struct problem *problem,
                                     int64_t reals_per_row);

/*
 * The selected part of T = S*W*S', by bisection and inverse iteration. For each row it takes 5
 * `reals`, 5 `integers` and one of `failures`. Returns INFO.
 */
int64_t selection_bisect(struct call *call, const struct problem *problem, struct tridiagonal *t,
                         void *reals, void *integers, void *failures);

/* Turns the M values and vectors of T into those of A, and sets INFO. */
void selection_finish(struct call *call, const struct problem *problem, const struct tridiagonal *t,
                      int64_t info);

#endif
