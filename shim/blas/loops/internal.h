/* What the files of shim/blas/loops share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_BLAS_LOOPS_INTERNAL_H
#define SPILLWAY_BLAS_LOOPS_INTERNAL_H

#include "shim/blas/loops/loops.h"

/* ---- product.c ---- */

static inline bool product_reads_c(const struct call *call, const struct product *product)
{
    return !scalar_equals(call->element, &product->beta, &call->element->zero);
}

/* ---- executor.c ---- */
/*
 * Runs the steps of a product in the order that they are issued. It stays one step behind, so that
 * the operands of each step load while the step before it computes.
 */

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

/* ---- lockstep.c ---- */
/*
 * Calls in *lockstep*: several threads each multiply into their own rows of one spilled matrix.
 *
 * Their pieces of a column lie in the same pages. Calls that staged their own tiles would each read
 * and write those pages, one small request at a time. In lockstep the calls cross the matrix
 * together instead. A few columns are made resident where they lie, every call does its part of
 * them, and then all move on. So the matrix is read and written once, in order.
 */

/* The first call to arrive waits a moment for the others, unless none came for its last one. */
void lockstep_gather(const struct call *call, const struct product *product);

/* Whether the product's columns from `first` on should be done in lockstep. */
bool lockstep_is_worthwhile(struct call *call, const struct product *product, int64_t first);

/* Does all of those columns. The call's stage must be closed, and it must hold nothing. */
void multiply_in_lockstep(struct call *call, const struct product *product, int64_t first);

#endif
