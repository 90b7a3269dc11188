/* What gels and gelsd share. B has the right-hand sides at its top, and gets the solutions there.
 */
#ifndef SPILLWAY_BLAS_ROUTINES_LEAST_SQUARES_H
#define SPILLWAY_BLAS_ROUTINES_LEAST_SQUARES_H

#include "shim/blas/routines/tall_form.h"

/* M, N, NRHS, A, LDA, B and LDB. The record's k is NRHS. */
static inline void read_least_squares(struct reader *reader, struct problem *problem)
{
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    const int64_t sides = problem->k = read_size(reader);
    problem->a = read_matrix(reader, m, n);
    problem->b = read_matrix(reader, max_i64(m, n), sides);
    problem->writes_a = problem->writes_b = true;
    problem->flops = reader->bad ? 0
                                 : add_u64(qr_flops(m, n),
                                           reflection_flops(max_i64(m, n), min_i64(m, n), sides));
}

/* The factors that bring A and B into the range in which LAPACK's drivers work. */
struct system_scales {
    double a, b;
};

/* Of A, and of B's first `rows`. False if A is zero or an entry is not finite. */
bool system_scales_measure(struct call *call, const struct problem *problem, int64_t rows,
                           struct system_scales *scales);

/* Turns the solutions of the scaled system into those of the given one. */
void system_scales_undo(struct call *call, struct system_scales scales, struct view x);

#endif
