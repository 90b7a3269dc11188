/*
 * Least squares and the SVD work on the tall form of A, which has no more columns than rows. For a
 * wide A, that is a temporary which holds A'.
 */
#ifndef SPILLWAY_BLAS_ROUTINES_TALL_FORM_H
#define SPILLWAY_BLAS_ROUTINES_TALL_FORM_H

#include "shim/blas/routines/qr.h"
#include "shim/blas/schedule/temporary.h"

struct tall_form {
    struct view source;
    struct view tall; /* the source itself, or a temporary */
    bool is_transposed;
};

static inline struct view tall_shape(struct view a)
{
    struct view tall = a;
    tall.rows = tall.leading = max_i64(a.rows, a.columns);
    tall.columns = min_i64(a.rows, a.columns);
    return tall;
}

/* For `struct routine`: what QR keeps, and for a wide A, a column of the temporary. */
uint64_t tall_form_kept_bytes(const struct problem *problem);

/* It takes a temporary if A is wide, or if `is_copied`. False if there is no room for that. */
bool tall_form_take(struct call *call, struct view a, bool is_copied, struct tall_form *form);

/* tall := scale*A, or scale*A' */
void tall_form_fill(struct call *call, const struct tall_form *form, double scale);

#endif
