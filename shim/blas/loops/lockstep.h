/*
 * Calls in *lockstep*: several threads each multiply into their own rows of one spilled matrix.
 *
 * Their pieces of a column lie in the same pages. Calls that staged their own tiles would each read
 * and write those pages, one small request at a time. In lockstep the calls cross the matrix
 * together instead. A few columns are made resident where they lie, every call does its part of
 * them, and then all move on. So the matrix is read and written once, in order.
 */
#ifndef SPILLWAY_BLAS_LOOPS_LOCKSTEP_H
#define SPILLWAY_BLAS_LOOPS_LOCKSTEP_H

#include "shim/blas/loops/product.h"

/* The first call to arrive waits a moment for the others, unless none came for its last one. */
void lockstep_gather(const struct call *call, const struct product *product);

/* Whether the product's columns from `first` on should be done in lockstep. */
bool lockstep_is_worthwhile(struct call *call, const struct product *product, int64_t first);

/* Does all of those columns. The call's stage must be closed, and it must hold nothing. */
void multiply_in_lockstep(struct call *call, const struct product *product, int64_t first);

#endif
