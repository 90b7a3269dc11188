/*
 * Runs the steps of a product in the order that they are issued. It stays one step behind, so that
 * the operands of each step load while the step before it computes.
 */
#ifndef SPILLWAY_BLAS_LOOPS_EXECUTOR_H
#define SPILLWAY_BLAS_LOOPS_EXECUTOR_H

#include "shim/blas/loops/product.h"

/* A part of a product: C(rows, columns) += A(rows, depth) * B(depth, columns). */
struct term {
    struct span rows, columns, depth;
};

/* One call of the BLAS. */
struct step {
    struct term panel;      /* a whole tile, and the depth of one panel */
    struct term slice;      /* the part of that which this step computes */
    struct term next_panel; /* it has no rows if this panel is the last of its block */
    bool starts_tile;
    bool ends_panel;
    bool is_first_update; /* of the slice's part of C, which it therefore scales by beta */
    bool is_last_update;  /* so that part can be written back */
    uint64_t repeats;     /* how many other steps it stands for */
};

/* Set `call` and `product`, and leave the rest zero. */
struct executor {
    struct call *call;
    const struct product *product;
    struct step pending;
    bool has_pending;
    unsigned tiles_done;
};

/* Runs the step that was issued before this one. The call's lease has to cover both. */
void executor_issue(struct executor *executor, const struct step *step);

/* Runs the last step, waits for every store, and gives the workspace back. */
void executor_finish(struct executor *executor);

#endif
