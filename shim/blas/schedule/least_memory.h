/* For a routine that keeps part of its problem in memory throughout: what it can't do without. */
#ifndef SPILLWAY_BLAS_SCHEDULE_LEAST_MEMORY_H
#define SPILLWAY_BLAS_SCHEDULE_LEAST_MEMORY_H

#include "shim/blas/schedule/call.h"

/* What the routine keeps, with its narrowest block. It is 0 if the routine keeps nothing. */
uint64_t least_memory_bytes(const struct call *call, const struct problem *problem);

#endif
