/* The memory that the caller's BLAS takes for itself during a call. */
#ifndef SPILLWAY_BLAS_ENGINE_COST_H
#define SPILLWAY_BLAS_ENGINE_COST_H

#include "shim/blas/engine/call.h"

/* Sets the call's `cost` and `tuning`, from what the library is and from the profile. */
void cost_learn(struct call *call, const struct problem *problem);

#endif
