/* The one way for a routine to get a matrix, or part of one, into memory. */
#ifndef SPILLWAY_BLAS_SCHEDULE_RESIDENT_H
#define SPILLWAY_BLAS_SCHEDULE_RESIDENT_H

#include "shim/blas/schedule/call.h"

/* What a matrix is wanted for, which decides where it is put and for how long. */
enum use {
    USE_UPDATE,    /* the block: it is loaded, and lasts until the next block */
    USE_OVERWRITE, /* the block, but not loaded, since every stored entry will be written first */
    USE_READ,      /* a second block beside it, which is never stored */
    USE_SCRATCH,  /* room of that shape until the stage closes; its base is NULL if there is none */
    USE_IN_PLACE, /* pinned where it lies, until call_unpin_all() */
    USE_KEPT,     /* not loaded, and lasts while other blocks come and go, until kept_release() */
    USE_SPARSE    /* as kept, but only touched pages take memory; NULL if there are no addresses */
};

/*
 * A view of that shape which the BLAS may be given. The lease has to cover it already. But for
 * scratch, it is the matrix itself if that is not staged, or if no workspace can be had.
 */
struct view resident(struct call *call, struct view matrix, enum use use);

/* Start writing the block back: all of it, or a triangle. */
void block_store(struct call *call);
void block_store_triangle(struct call *call, struct triangle part);

/* Adds a kept `matrix` to every lease until its release, and leases for `source` to stream by. */
void kept_lease(struct call *call, struct view matrix, struct view source);

/* Closes the stage too. */
void kept_release(struct call *call);

/* The memory for a matrix of our own. Some complex gemvs read one entry past the end of a row. */
static inline uint64_t own_matrix_bytes(struct view shape)
{
    return add_u64(view_bytes(shape), view_column_bytes(shape));
}

#endif
