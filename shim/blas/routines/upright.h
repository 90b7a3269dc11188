/*
 * Least squares and the SVD work on a matrix that is *upright*, with no more columns than rows. For
 * a wide A, that is a spare which holds A'.
 */
#ifndef SPILLWAY_BLAS_ROUTINES_UPRIGHT_H
#define SPILLWAY_BLAS_ROUTINES_UPRIGHT_H

#include "shim/blas/routines/qr.h"
#include "shim/blas/schedule/spare.h"

struct upright {
    struct view source;
    struct view tall; /* the source itself, or a spare */
    bool is_transposed;
};

static inline struct view upright_shape(struct view a)
{
    struct view tall = a;
    tall.rows = tall.leading = max_i64(a.rows, a.columns);
    tall.columns = min_i64(a.rows, a.columns);
    return tall;
}

/* For `struct routine`: what QR keeps, and a column of the spare if that has longer ones than A. */
uint64_t upright_kept_bytes(const struct problem *problem);

/* It takes a spare if A is wide, or if `is_copied`. False if there is no room for that. */
bool upright_take(struct call *call, struct view a, bool is_copied, struct upright *upright);

/* tall := scale*A, or scale*A' */
void upright_fill(struct call *call, const struct upright *upright, double scale);

#endif
