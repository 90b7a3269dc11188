/*
 * Moving the rest of the bytes of a call that returned short.
 *
 * A call may also have ended by itself just as the pause came, and nothing tells the two apart. So
 * we go on only where the call had to, and never wait for more than it would have.
 */
#ifndef SPILLWAY_PAUSE_FINISH_TRANSFER_H
#define SPILLWAY_PAUSE_FINISH_TRANSFER_H

#include "shim/pause/listed_calls.h"

/* How many bytes the call asks to move. */
uint64_t transfer_length(const struct system_call *call);

/* False if its flags or its descriptor's say that it must not wait. */
bool transfer_may_wait(const struct system_call *call);

/* Returns the total, which is `done` or more. */
long finish_transfer(const struct system_call *call, long done, uint64_t start_ns);

#endif
