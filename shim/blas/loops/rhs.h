/* The loop that every solve shares: right-hand sides are resident a block at a time. */
#ifndef SPILLWAY_BLAS_LOOPS_RHS_H
#define SPILLWAY_BLAS_LOOPS_RHS_H

#include "shim/blas/schedule/call.h"

/* `factor` is staged unless there was room to hold it. */
typedef void rhs_step(struct call *call, const void *context, struct view factor,
                      struct view block);

/* The factor acts from `side`. The right-hand sides are B's columns for 'L', or its rows. */
void solve_by_blocks(struct call *call, char side, struct view factor, struct view b,
                     rhs_step *step, const void *context);

#endif
