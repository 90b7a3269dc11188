/*
 * One rank's part in a call that all ranks of a grid make together. Whatever steers a collective
 * call is either an argument that all have in common, or the result of a vote.
 */
#ifndef SPILLWAY_SCALAPACK_TEAM_H
#define SPILLWAY_SCALAPACK_TEAM_H

#include "shim/blas/schedule/stage.h"
#include "shim/budget/leases.h"
#include "shim/scalapack/request.h"

struct team {
    const struct library *library;
    struct request request;
    struct call_mark *mark; /* NULL if the call is not recorded */
    struct call_detail detail;
    struct lease lease;
    uint64_t uses; /* the memory that it has asked the swap to spare */
    struct stage stage;
    bool works_in_place;   /* this rank has no room to copy the present block, so it is paged */
    int64_t panel_columns; /* of the panels that stream past the present block */
    int *swaps;            /* for LU, the row that each row was swapped with, on every rank */
    int64_t *block_ends;   /* and the column after each block */
    double flops;          /* of all ranks, as for a real precision */
    double flops_done;
};

/*
 * Both run inside interruptible_run(). The first decides between the whole call and blocks, and is
 * collective if the roll call is complete.
 */
enum outcome team_begin(struct team *team);
void team_end(struct team *team);

/* The rank's part in the hooks of shim/blas/schedule/interruption.h. */
void team_before_fork(struct team *team);
void team_after_fork(struct team *team, bool in_child);

/* Collective: each number, which must not be negative, becomes the least that any rank gave. */
void team_vote(const struct team *team, int *numbers, size_t count);

/* What the PBLAS and the BLACS allocate for themselves during an update of this rank's part. */
uint64_t team_buffer_bytes(const struct team *team);

/* The widest block that this rank's block_columns allows, in whole tiles. */
int64_t team_columns_allowed(struct axis columns);

void team_set_lease(struct team *team, uint64_t bytes);

#endif
