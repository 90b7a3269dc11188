/*
 * The work on entries and pivots that no kernel does. Routines touch the caller's arrays only
 * through these and the kernels, because a dry run has no arrays.
 */
#ifndef SPILLWAY_BLAS_ENGINE_ENTRIES_H
#define SPILLWAY_BLAS_ENGINE_ENTRIES_H

#include "shim/blas/engine/call.h"

/* These take resident views. */
void entries_copy(const struct call *call, struct view to, struct view from);
void entries_clear_below_diagonal(const struct call *call, struct view a);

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
