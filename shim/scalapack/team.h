/*
 * One rank's part in a call that all ranks of a grid make together. Whatever steers a collective
 * call is either an argument that all have in common, or the result of a vote.
 */
#ifndef SPILLWAY_SCALAPACK_TEAM_H
#define SPILLWAY_SCALAPACK_TEAM_H

#include "shim/blas/schedule/call.h"
#include "shim/budget/leases.h"
#include "shim/scalapack/request.h"

struct team {
    struct call call; /* it has no binding. Its flops are of all ranks, as for a real precision */
    const struct library *library;
    struct request request;
    bool works_in_place;   /* this rank has no room to copy the present block, so it is paged */
    int64_t panel_columns; /* of the panels that stream past the present block */
    int *swaps;            /* for LU, the row that each row was swapped with, on every rank */
    int64_t *block_ends;   /* and the column after each block */
    enum outcome outcome;
};

/*
 * Both run inside interruptible_run(). The first decides between the whole call and blocks, and is
 * collective if the roll call is complete.
 */
enum outcome team_begin(struct team *team);
void team_end(struct team *team);

/* Collective: each number, which must not be negative, becomes the least that any rank gave. */
void team_vote(const struct team *team, int *numbers, size_t count);

/* What the PBLAS and the BLACS allocate for themselves during an update of this rank's part. */
uint64_t team_buffer_bytes(const struct team *team);

/* The widest block that this rank's block_columns allows, in whole tiles. */
int64_t team_columns_allowed(struct axis columns);

void team_set_lease(struct team *team, uint64_t bytes);

#endif
