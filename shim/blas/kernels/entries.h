/* The work on the entries of resident views, and on pivots, that no kernel does. */
#ifndef SPILLWAY_BLAS_KERNELS_ENTRIES_H
#define SPILLWAY_BLAS_KERNELS_ENTRIES_H

#include "shim/blas/kernels/kernels.h"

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

#endif
