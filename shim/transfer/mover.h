/* Runs one call's transfers in order on a thread of its own, so that they overlap the BLAS. */
#ifndef SPILLWAY_TRANSFER_MOVER_H
#define SPILLWAY_TRANSFER_MOVER_H

#include "shim/transfer/transfer.h"

struct mover;

/* NULL if there is no memory for one. Its thread starts with the first transfer. */
struct mover *mover_create(void);

/* Returns a ticket, never 0. If no thread can be had, the transfer is done before it returns. */
uint64_t mover_submit(struct mover *mover, const struct transfer *transfer);

/*
 * Until that transfer, and so every earlier one, is done. UINT64_MAX waits for all. It takes no
 * lock, so a signal handler may interrupt it, and call mover_stop() or mover_destroy().
 */
void mover_wait(struct mover *mover, uint64_t ticket);

/* Finishes every transfer, and ends the thread. The next transfer starts another. */
void mover_stop(struct mover *mover);

/* Finishes every transfer first. */
void mover_destroy(struct mover *mover);

#endif
