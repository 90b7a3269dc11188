/*
 * A *spare* is a matrix of the call's own that may be too large for memory. A small one is
 * allocated as the program's arrays are, and a large one is spilled.
 */
#ifndef SPILLWAY_BLAS_SCHEDULE_SPARE_H
#define SPILLWAY_BLAS_SCHEDULE_SPARE_H

#include "shim/blas/schedule/call.h"

/*
 * It has the rows, columns and elements of `shape`, with no gaps. Its base is NULL if there is no
 * room for it anywhere.
 */
struct view spare_take(struct call *call, struct view shape);

/* Closes the stage first, since a transfer may still be using it. Any base will do that it gave. */
void spare_release(struct call *call, struct view spare);

#endif
