/* The warning for a call that runs whole because its budget is below the least that blocks take. */
#ifndef SPILLWAY_BLAS_SCHEDULE_TOO_LITTLE_H
#define SPILLWAY_BLAS_SCHEDULE_TOO_LITTLE_H

#include "planner/budget.h"
#include "shim/os/text.h"

/* `routine` is a name such as "dsyevr". */
void describe_too_little(struct text *text, const char *routine, uint64_t least_bytes,
                         const struct budget *budget);

#endif
