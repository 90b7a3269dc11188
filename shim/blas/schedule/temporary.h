/*
 * A *temporary* is a matrix of the call's own that may be too large for memory. A small one is
 * allocated as the program's arrays are, and a large one is spilled.
 */
#ifndef SPILLWAY_BLAS_SCHEDULE_TEMPORARY_H
#define SPILLWAY_BLAS_SCHEDULE_TEMPORARY_H

#include "shim/blas/schedule/call.h"

/*
 * It has the rows, columns and elements of `shape`, with no gaps. Its base is NULL if there is no
 * room for it anywhere.
 */
struct view temporary_take(struct call *call, struct view shape);

/* Releases all that the call has. It closes the stage first, since a transfer may be using one. */
void temporaries_release(struct call *call);

#endif
