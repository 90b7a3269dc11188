/* What a call costs on this host: the memory that its BLAS takes, and the machine's speeds. */
#ifndef SPILLWAY_BLAS_SCHEDULE_COST_H
#define SPILLWAY_BLAS_SCHEDULE_COST_H

#include "shim/blas/schedule/call.h"

/* Sets the call's `cost` and `tuning`, from what the library is and from the profile. */
void cost_learn(struct call *call, const struct problem *problem);

/* The speeds for a call on these views. If they are spilled to several disks, the slowest counts.
 */
struct machine cost_machine(const struct call *call, const struct view *views, size_t count);

#endif
