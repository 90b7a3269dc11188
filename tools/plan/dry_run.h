/*
 * A dry run takes a call through the real decision and the real blocked loops, on a back end that
 * only counts. So that it stays quick at any size, one round of a long loop stands for several, and
 * what that round moves is counted once for each of them.
 */
#ifndef SPILLWAY_PLAN_DRY_RUN_H
#define SPILLWAY_PLAN_DRY_RUN_H

#include "planner/blocking/predict.h"
#include "shim/blas/schedule/call.h"

/* Its addresses lie above what a process can map, so a loop that touches an entry fails at once. */
#define DRY_OPERANDS_ADDRESS (UINT64_C(1) << 58)

/* Set `inputs` and `speeds`, and leave the rest zero. */
struct dry_run {
    struct call call;
    struct binding binding;
    struct budget_inputs inputs; /* they hold for the whole call */
    struct machine speeds;       /* as in struct conditions */
    struct traffic staged;
    struct traffic awaited; /* the part of it that no arithmetic hides */
    uint64_t pinned_bytes;  /* read where they lie */
    uint64_t paged_bytes;   /* read and written where they lie */
    uint64_t allocated_bytes;
    uint64_t unmet_bytes; /* the least that blocks take, if the call runs whole for want of it */
    _Atomic uint64_t blas_high_water_bytes;
    struct width_plan plan; /* of the first block */
    struct tiling tiling;   /* of the first block */
};

/* Makes `call` a fresh one, to a library with kernels that do nothing. It needs no end. */
void dry_run_start(struct dry_run *dry, struct binding binding, const struct problem *problem);

#endif
