/* Whether a call runs whole or in blocks, and when it may start. */
#ifndef SPILLWAY_BLAS_SCHEDULE_ADMISSION_H
#define SPILLWAY_BLAS_SCHEDULE_ADMISSION_H

#include "shim/blas/schedule/call.h"

/*
 * Waits for room if other threads' calls have it. Then it leases what the whole call needs if that
 * is how it will run, and otherwise room for a first block. The call's `pinned` list has its
 * spilled operands, and is emptied unless they are to be pinned.
 */
enum outcome admit_call(struct call *call, const struct problem *problem);

/* For a blocked call on spilled operands that has released all: waits until it may go on. */
void admit_again(struct call *call);

/* What running whole takes, for a call whose `pinned` list has its spilled operands. */
struct width_request whole_call_request(struct call *call, const struct problem *problem);

#endif
