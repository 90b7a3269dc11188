/* Whether a call runs whole or in blocks, and when it may start. */
#ifndef SPILLWAY_BLAS_ENGINE_ADMISSION_H
#define SPILLWAY_BLAS_ENGINE_ADMISSION_H

#include "shim/blas/engine/call.h"

/*
 * Waits for room if other threads' calls have it. Then it leases what the whole call needs if that
 * is how it will run, and otherwise room for a first block. The call's `held` list has its spilled
 * operands, and is emptied unless they are to be held.
 */
enum outcome admit_call(struct call *call, const struct problem *problem);

#endif
