/*
 * The real library's routines, on resident views. Each does nothing for an empty result, or in a
 * dry run.
 */
#ifndef SPILLWAY_BLAS_ENGINE_KERNELS_H
#define SPILLWAY_BLAS_ENGINE_KERNELS_H

#include "shim/blas/engine/call.h"

/* C := alpha*A*B + beta*C */
void kernel_multiply(struct call *call, const union scalar *alpha, struct operand a,
                     struct operand b, const union scalar *beta, struct view c);

/* C := C - A*B */
void kernel_subtract(struct call *call, struct operand a, struct operand b, struct view c);

/* C := beta*C, without reading C if beta is 0 */
void kernel_scale(struct call *call, const union scalar *beta, struct view c);

/* One triangle of C := alpha*A*A' + beta*C. `kernel` is KERNEL_SYRK or KERNEL_HERK. */
void kernel_rank_update(struct call *call, enum kernel kernel, char uplo, const union scalar *alpha,
                        struct operand a, const union scalar *beta, struct view c);

/* How a triangular matrix is applied, in the BLAS's flags. */
struct triangular {
    char side, uplo, transpose, diagonal;
};

/* B := alpha*inverse(A)*B, or alpha*B*inverse(A) */
void kernel_solve(struct call *call, struct triangular how, const union scalar *alpha,
                  struct view a, struct view b);

/* Makes the swaps that `swaps` of the pivots call for, on full columns. */
void kernel_swap_rows(struct call *call, struct view a, const void *pivots, struct span swaps,
                      bool backward);

/* These return INFO. */
int64_t kernel_factor_lu(struct call *call, struct view a, void *pivots);
int64_t kernel_factor_cholesky(struct call *call, char uplo, struct view a);

void kernel_solve_lu(struct call *call, char transpose, struct view factors, const void *pivots,
                     struct view b);
void kernel_invert_upper(struct call *call, struct view a);

/* Has getri write the length that it would like to work[0]. */
void kernel_query_inverse(struct call *call, struct view a, void *pivots, void *work);

/* The caller's arrays of integers, which have the library's width. */
void *integer_address(const struct call *call, const void *array, int64_t index);
int64_t integer_get(const struct call *call, const void *array, int64_t index);
void integer_set(const struct call *call, void *array, int64_t index, int64_t value);

#endif
