/*
 * The work on entries and pivots that no kernel does. Routines touch the caller's arrays only
 * through these and the kernels, because a dry run has no arrays.
 */
#ifndef SPILLWAY_BLAS_KERNELS_ENTRIES_H
#define SPILLWAY_BLAS_KERNELS_ENTRIES_H

#include "shim/blas/schedule/call.h"

/* These take resident views. */
void entries_copy(const struct call *call, struct view to, struct view from);
void entries_copy_reals(const struct call *call, void *to, const void *from, int64_t count);
void entries_clear(const struct call *call, struct view a);

/* Zeroes what is not in one triangle. For 'U' the matrix may be tall. */
void entries_clear_outside(const struct call *call, char uplo, struct view a);

/* to := from, which may be transposed or conjugated by its flag, and real where `to` is complex. */
void entries_convert(const struct call *call, struct view to, struct operand from);

void entries_copy_triangle(const struct call *call, struct triangle part, struct view to,
                           struct view from);

/* Makes a square Hermitian from the triangle that it has. */
void entries_mirror(const struct call *call, char uplo, struct view a);

void entries_set_unit_diagonal(const struct call *call, struct view a);

/* The largest magnitude of a real or imaginary part, or NaN if one is. It is 1 in a dry run. */
double entries_largest(const struct call *call, struct view a);

static inline double larger_or_nan(double a, double b)
{
    return b > a || __builtin_isnan(b) ? b : a;
}

/* Makes the swaps of columns that the first `count` pivots call for, from the last to the first. */
void entries_swap_columns(const struct call *call, struct view a, const void *pivots,
                          int64_t count);

/* Loads the diagonal, and gives its first zero, counted from 1; or 0, as in every dry run. */
int64_t entries_find_zero_on_diagonal(struct call *call, struct view a);

/* Adds `rows` to each of these pivots. */
void pivots_shift(const struct call *call, void *pivots, struct span which, int64_t rows);

/* The last of the first `count` pivots that swaps two rows, or -1. In a dry run they all do. */
int64_t pivots_last_swap(const struct call *call, const void *pivots, int64_t count);

#endif
