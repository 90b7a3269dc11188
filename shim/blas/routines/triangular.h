/* trsm, trmm and trtri, for the routines that are built on them. */
#ifndef SPILLWAY_BLAS_ROUTINES_TRIANGULAR_H
#define SPILLWAY_BLAS_ROUTINES_TRIANGULAR_H

#include "shim/blas/kernels/kernels.h"

extern const struct kernel trtri_kernel;

void invert_resident_triangle(struct call *call, char uplo, char diagonal, struct view a);

/* B := inverse(A)*B, or B*inverse(A) */
void solve_triangular_by_blocks(struct call *call, struct triangular how, struct view a,
                                struct view b);

/* B := A*B, or B*A */
void multiply_triangular_by_blocks(struct call *call, struct triangular how, struct view a,
                                   struct view b);

#endif
