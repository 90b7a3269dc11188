/* The two halves that the drivers gesv and posv are made of. Each sets the problem's INFO. */
#ifndef SPILLWAY_BLAS_ROUTINES_FACTORS_H
#define SPILLWAY_BLAS_ROUTINES_FACTORS_H

#include "shim/blas/kernels/kernels.h"

extern const struct kernel getrf_kernel, getrs_kernel, potrf_kernel;

#define GETRF_KERNELS &getrf_kernel, &laswp_kernel, &trsm_kernel, &gemm_kernel
#define GETRS_KERNELS &getrs_kernel, &laswp_kernel, &trsm_kernel, &gemm_kernel
#define POTRF_KERNELS &potrf_kernel, &herk_kernel, &trsm_kernel, &gemm_kernel
#define POTRS_KERNELS &trsm_kernel, &gemm_kernel

bool run_getrf(struct call *call, const struct problem *problem);
bool run_getrs(struct call *call, const struct problem *problem);
bool run_potrf(struct call *call, const struct problem *problem);
bool run_potrs(struct call *call, const struct problem *problem);

/* run_getrf(), which also takes `sides`, in the stage's scratch, through the row swaps and L. */
bool factor_and_eliminate(struct call *call, const struct problem *problem, struct view rhs);

/* N, NRHS, A, LDA, IPIV if `pivoted`, B, LDB and INFO. */
static inline void read_system(struct reader *reader, struct problem *problem, bool pivoted)
{
    const int64_t order = problem->m = problem->k = read_size(reader);
    problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    problem->pivots = pivoted ? read_pointer(reader) : NULL;
    problem->b = read_matrix(reader, order, problem->n);
    problem->info = read_pointer(reader);
    problem->writes_b = true;
    problem->flops = mul_u64(2, volume(order, order, problem->n));
}

#endif
