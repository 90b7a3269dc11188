/*
 * A *spare* is a matrix of the call's own that may be too large for memory. It is allocated as the
 * program's arrays are, so it may be on the heap or spilled.
 */
#ifndef SPILLWAY_BLAS_ENGINE_SPARE_H
#define SPILLWAY_BLAS_ENGINE_SPARE_H

#include "shim/blas/engine/call.h"

/*
 * It has the rows, columns and elements of `shape`, with no gaps. It counts as on disk if `shape`
 * does, if it is larger than the budget, or if it spilled. Its base is NULL if there is no room for
 * it anywhere.
 */
struct view spare_take(struct call *call, struct view shape);

/* Closes the stage first, since a transfer may still be using it. Any base will do that it gave. */
void spare_release(struct call *call, struct view spare);

#endif
