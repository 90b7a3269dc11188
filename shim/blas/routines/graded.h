/*
 * Divide and conquer is accurate relative to the largest value only. The QR iteration also keeps
 * the small values of a *graded* matrix, whose parts differ greatly in size, and their vectors. So
 * the faster method stands in for a driver's QR iteration only where the matrix is not graded.
 */
#ifndef SPILLWAY_BLAS_ROUTINES_GRADED_H
#define SPILLWAY_BLAS_ROUTINES_GRADED_H

#include "shim/blas/matrix/element.h"

/* The ratio is what divide and conquer can lose. Those of large random matrices stay below it. */
static inline bool is_graded(const struct element *element, double largest, double least)
{
    return largest > least * (element->is_single ? 0x1p12 : 0x1p20);
}

#endif
