/* The real library's routines, on resident views. Each does nothing for an empty result. */
#ifndef SPILLWAY_BLAS_KERNELS_KERNELS_H
#define SPILLWAY_BLAS_KERNELS_KERNELS_H

#include "shim/blas/schedule/resident.h"

/* For ARGUMENTS(). An integer is passed as 64 bits, whose start is also the 32-bit value. */
#define WORD(pointer) ((void *)(pointer))
#define INTEGER(value) ((int64_t[]){value})
#define FLAG_LENGTH ((void *)1) /* Fortran expects one for each flag, after the other arguments */

/* Calls a kernel that is in the routine's list, with Fortran's arguments. */
void kernel_run(const struct call *call, const struct kernel *kernel,
                const struct arguments *arguments);

/* The same kernel's address, to be called at an opening (see interruption.h). */
any_function *kernel_address(const struct call *call, const struct kernel *kernel);

/*
 * As kernel_run(), for a *sub-driver*: a real routine that has no blocked form, and updates spilled
 * `operands` where they lie. It runs as the program's own code does: the pager has the whole budget
 * for it, what it allocates may spill, and each intercepted routine that it calls is planned by
 * itself. So the caller must hold no memory but its stage and its lease, which this gives up.
 */
void subdriver_run(struct call *call, const struct kernel *kernel,
                   const struct arguments *arguments, const struct view *operands, size_t count);

/* For our own work on entries: see `compute` in struct backend. */
static inline void compute(struct call *call, entry_work *work, struct view matrix, void *context)
{
    call->backend->compute(call, work, matrix, context);
}

/* What the functions below call. For a real precision, herk is syrk. */
extern const struct kernel gemm_kernel, syrk_kernel, herk_kernel, trsm_kernel, trmm_kernel,
    laswp_kernel, real_scal_kernel;

/* C := alpha*A*B + beta*C */
void kernel_multiply(struct call *call, const union scalar *alpha, struct operand a,
                     struct operand b, const union scalar *beta, struct view c);

/* C := C - A*B */
void kernel_subtract(struct call *call, struct operand a, struct operand b, struct view c);

/* C += alpha*A*B if `side` is 'L', and otherwise alpha*B*A */
void kernel_add_product(struct call *call, char side, const union scalar *alpha, struct operand a,
                        struct view b, struct view c);

/* C := beta*C, without reading C if beta is 0 */
void kernel_scale(struct call *call, const union scalar *beta, struct view c);

/* Multiplies an array of real numbers, unless the factor is 1. */
void kernel_scale_reals(const struct call *call, double factor, void *reals, int64_t count);

/* One triangle of C := alpha*A*A' + beta*C. `kernel` is syrk's or herk's. */
void kernel_rank_update(struct call *call, const struct kernel *kernel, char uplo,
                        const union scalar *alpha, struct operand a, const union scalar *beta,
                        struct view c);

/* How a triangular matrix is applied, in the BLAS's flags. */
struct triangular {
    char side, uplo, transpose, diagonal;
};

/* B := alpha*inverse(A)*B, or alpha*B*inverse(A) */
void kernel_solve(struct call *call, struct triangular how, const union scalar *alpha,
                  struct view a, struct view b);

/* B := A*B, or B*A */
void kernel_multiply_triangular(struct call *call, struct triangular how, struct view a,
                                struct view b);

/* Makes the swaps that `swaps` of the pivots call for, on full columns. */
void kernel_swap_rows(struct call *call, struct view a, const void *pivots, struct span swaps,
                      bool backward);

/* The caller's arrays of integers, which have the library's width. */
size_t integer_bytes(const struct call *call);
void *integer_address(const struct call *call, const void *array, int64_t index);
int64_t integer_get(const struct call *call, const void *array, int64_t index);
void integer_set(const struct call *call, void *array, int64_t index, int64_t value);

#endif
