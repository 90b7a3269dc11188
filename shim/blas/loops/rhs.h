/* The loop that every solve shares: right-hand sides are resident a block at a time. */
#ifndef SPILLWAY_BLAS_LOOPS_RHS_H
#define SPILLWAY_BLAS_LOOPS_RHS_H

#include "shim/blas/schedule/call.h"

struct rhs {
    const struct problem *problem; /* `a` is the factor, and `b` the right-hand sides */
    bool in_rows;                  /* each row of b is one, not each column */
    /* `factor` is staged unless there was room to hold it. */
    void (*solve)(struct call *call, const struct problem *problem, struct view factor,
                  struct view block);
};

void solve_by_blocks(struct call *call, const struct rhs *rhs);

#endif
