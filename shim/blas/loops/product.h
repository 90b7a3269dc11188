/* C := alpha*A*B + beta*C in tiles: one tile of C stays resident while A and B stream past it. */
#ifndef SPILLWAY_BLAS_LOOPS_PRODUCT_H
#define SPILLWAY_BLAS_LOOPS_PRODUCT_H

#include "shim/blas/schedule/call.h"

struct product {
    struct operand a, b;
    struct view c;
    union scalar alpha, beta;
    char uplo; /* for a square C of which one triangle is wanted; else '\0' */
    /* Does the arithmetic for one step, on resident views. */
    void (*update)(struct call *call, const struct product *step);
    const struct kernel *kernel; /* for `update`, if that serves several */
    int64_t
        diagonal_row; /* in a step: where the diagonal of the whole C crosses its first column */
};

static inline bool product_reads_c(const struct call *call, const struct product *product)
{
    return !scalar_equals(call->element, &product->beta, &call->element->zero);
}

void multiply_by_tiles(struct call *call, const struct product *whole);

#endif
