/*
 * The QR that R uses, in LINPACK's form. A column is *negligible* if what the columns before it
 * leave of its length is below a tolerance. Each such column moves to the end, and is factored
 * there.
 */
#ifndef SPILLWAY_BLAS_ROUTINES_LINPACK_QR_H
#define SPILLWAY_BLAS_ROUTINES_LINPACK_QR_H

#include "shim/blas/routines/qr.h"

extern const struct kernel nrm2_kernel;

#define LINPACK_QR_KERNELS REFLECTOR_KERNELS, &nrm2_kernel, &real_scal_kernel

/* The problem's extras. Its `a` is X, and its `pivots` are JPVT. */
enum { TOL, RANK, QRAUX, NORMS };

/* Sets RANK, and returns the reflectors of the columns that are not negligible. */
struct reflectors linpack_factor(struct call *call, const struct problem *problem);

#endif
