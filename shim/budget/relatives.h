/*
 * *Relatives* are the processes of a job that were forked and have not called exec(), with their
 * parents. Each has in its RSS pages that the others have too, and a limit holds those only once.
 */
#ifndef SPILLWAY_BUDGET_RELATIVES_H
#define SPILLWAY_BUDGET_RELATIVES_H

#include "shim/budget/peer_claims.h"

/* Asking the kernel walks a process's page tables, so it is done only where the answer matters. */
struct relatives_query {
    uint64_t limit_bytes; /* a job whose RSS adds up to half of this, or less, is not measured */
    bool wants_peers;     /* and not only this process */
};

/*
 * Reads the peers, and sets `shared_bytes` in them and in `self`, whose RSS the caller gives.
 * One thread at a time.
 */
struct peers relatives_read_peers(struct peer *self, struct relatives_query query);

#endif
