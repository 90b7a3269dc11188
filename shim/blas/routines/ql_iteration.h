/*
 * The implicit QL iteration for a symmetric tridiagonal matrix, which is the method of LAPACK's
 * steqr. That routine passes over all the vectors for each eigenvalue, and can't be given a part of
 * them. But a rotation treats every row alike, so here each block of rows gets the whole iteration
 * while it is resident. The work on T itself is repeated for each block, and always goes the same.
 */
#ifndef SPILLWAY_BLAS_ROUTINES_QL_ITERATION_H
#define SPILLWAY_BLAS_ROUTINES_QL_ITERATION_H

#include "shim/blas/routines/tridiagonal.h"

extern const struct kernel real_rot_kernel;

/* See graded.h. */
bool tridiagonal_is_graded(struct call *call, const struct tridiagonal *t);

/* T = S*W*S', with W in place of T's diagonal. `work` has 2*n doubles. Returns INFO. */
int64_t tridiagonal_iterate(struct call *call, const struct tridiagonal *t, struct view s,
                            double *work);

#endif
