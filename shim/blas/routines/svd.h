/*
 * A = U*S*V' in four steps, where `tall` is A or A':
 *
 *     tall = Q*R     unless it is square
 *     R = F*B*P'     with R resident, since each column takes a pass over it. B is bidiagonal
 *     B = X*S*Y'     by the library's divide and conquer, into a temporary that is paged;
 *                    or by its QR iteration, where graded.h asks for that
 *     Q*F*X and P*Y  a block of vectors at a time, while the reflectors stream past
 */
#ifndef SPILLWAY_BLAS_ROUTINES_SVD_H
#define SPILLWAY_BLAS_ROUTINES_SVD_H

#include "shim/blas/routines/tall_form.h"

extern const struct kernel gebrd_kernel, bdsdc_kernel, bdsqr_kernel, real_laset_kernel;

#define SVD_KERNELS                                                                                \
    QR_KERNELS, &gebrd_kernel, &bdsdc_kernel, &bdsqr_kernel, &real_laset_kernel, &real_scal_kernel

/* For `struct routine`. */
uint64_t svd_kept_bytes(const struct problem *problem);

/* Where the results go. U or VT is empty if it is not wanted, and one of them may be part of A. */
struct svd_results {
    void *values;
    struct view u, vt;
    bool keeps_small_values; /* to their relative accuracy, as gesvd does and gesdd does not */
};

/* False, with nothing changed, if there is no room for temporaries or an entry is not finite. */
bool svd_run(struct call *call, const struct problem *problem, struct svd_results results);

#endif
