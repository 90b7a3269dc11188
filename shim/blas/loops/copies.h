/* Passes over a whole matrix that may be staged, to copy it, scale it or measure it. */
#ifndef SPILLWAY_BLAS_LOOPS_COPIES_H
#define SPILLWAY_BLAS_LOOPS_COPIES_H

#include "shim/blas/schedule/call.h"

/*
 * to := from, for a resident `to` of the same shape. `from` streams past as the present block's
 * factor does. It may be real where `to` is complex.
 */
void copy_streamed(struct call *call, struct view to, struct operand from);

/* to := from, where either may be staged. */
void copy_by_blocks(struct call *call, struct view to, struct operand from);

/* The same for one triangle of a square. The other is not written. */
void copy_triangle_by_blocks(struct call *call, char uplo, struct view to, struct view from);

/* `to` becomes the whole Hermitian matrix of which `from` has one triangle. */
void fill_hermitian_by_blocks(struct call *call, char uplo, struct view to, struct view from);

void clear_by_blocks(struct call *call, struct view a);

/* A := factor*A. It makes no pass for a factor of 1. */
void scale_by_blocks(struct call *call, double factor, struct view a);

/* Of any real or imaginary part, or NaN if one is. */
double largest_by_panels(struct call *call, struct view a);

/* The factor that brings `largest` to between `least` and its inverse. It is 1 for 0. */
static inline double scale_into(double least, double largest)
{
    return largest > 0 && largest < least ? least / largest
           : largest > 1 / least          ? 1 / least / largest
                                          : 1;
}

#endif
