/*
 * The arithmetic of a blocked call: the real library's routines, and the little that we do to
 * entries ourselves. Views must be resident, unless a comment says otherwise. All of it runs on the
 * call's thread, and keeps no memory beyond the call.
 */
#ifndef SPILLWAY_BLAS_KERNELS_KERNELS_H
#define SPILLWAY_BLAS_KERNELS_KERNELS_H

#include "shim/blas/schedule/schedule.h"

/* ---- kernels.c ---- */
/* The real library's routines, on resident views. Each does nothing for an empty result. */

/* For ARGUMENTS(). An integer is passed as 64 bits, whose start is also the 32-bit value. */
#define WORD(pointer) ((void *)(pointer))
#define INTEGER(value) ((int64_t[]){value})
#define FLAG_LENGTH ((void *)1) /* Fortran expects one for each flag, after the other arguments */

/* Calls a kernel that is in the routine's list, with Fortran's arguments. */
void kernel_run(const struct call *call, const struct kernel *kernel,
                const struct arguments *arguments);

/* Such a kernel's address, to be called between opening_begin() and opening_end(). */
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

/* What the kernel_*() functions call. For a real precision, herk is syrk. */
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

/* ---- entries.c ---- */
/* The work on the entries of resident views, and on pivots, that no kernel does. */

void entries_copy_reals(struct call *call, void *to, const void *from, int64_t count);
void entries_clear(struct call *call, struct view a);

/* Zeroes what is not in one triangle. For 'U' the matrix may be tall. */
void entries_clear_outside(struct call *call, char uplo, struct view a);

/* to := from, which may be transposed or conjugated by its flag, and real where `to` is complex. */
void entries_copy(struct call *call, struct view to, struct operand from);

void entries_copy_triangle(struct call *call, struct triangle part, struct view to,
                           struct view from);

/* Makes a square Hermitian from the triangle that it has. */
void entries_mirror(struct call *call, char uplo, struct view a);

void entries_set_unit_diagonal(struct call *call, struct view a);

/* The largest magnitude of a real or imaginary part, or NaN if one is. */
double entries_largest(struct call *call, struct view a);

static inline double larger_or_nan(double a, double b)
{
    return b > a || __builtin_isnan(b) ? b : a;
}

/* Loads the diagonal, and gives its first zero, counted from 1; or 0. */
int64_t entries_find_zero_on_diagonal(struct call *call, struct view a);

/* Adds `rows` to each of these pivots. */
void pivots_shift(struct call *call, void *pivots, struct span which, int64_t rows);

/* The last of the first `count` pivots that swaps two rows, or -1. */
int64_t pivots_last_swap(struct call *call, const void *pivots, int64_t count);

/* ---- work.c ---- */
/*
 * LAPACK leaves the best length of each work array in its first entry. A blocked call does not run
 * the code that would, so it asks the library with a workspace query and leaves that answer.
 */

/* Each is stored as the first entry of its array would be. */
struct best_lengths {
    union scalar of[WORK_KINDS];
};

/* `problem` was read from `arguments`. It calls nothing for a routine that has no work array. */
struct best_lengths work_query(const struct call *call, const struct problem *problem,
                               const struct arguments *arguments);

/* Whether the library is sure to accept the length of WORK. */
bool work_is_ample(const struct call *call, const struct problem *problem,
                   const struct best_lengths *lengths);

void work_store_lengths(const struct call *call, const struct problem *problem,
                        const struct best_lengths *lengths);

#endif
