/* What a planned call tells the user. */
#ifndef SPILLWAY_BLAS_SCHEDULE_EXPLAIN_H
#define SPILLWAY_BLAS_SCHEDULE_EXPLAIN_H

#include "shim/blas/schedule/call.h"
#include "shim/os/text.h"

/* Warns of a block that is over its budget. With the option `verbose`, logs each new width. */
void explain_block(struct call *call, const struct width_plan *plan, uint64_t columns);

/* Logs it, with the option `verbose`. */
void explain_tiling(struct call *call, struct tiling tiling);

/* Warns that the call runs whole, since its budget is below the least that blocks take. */
void explain_shortage(struct call *call, uint64_t least_bytes, const struct budget *budget);

/* The text of that warning. `routine` is a name such as "dsyevr". */
void describe_shortage(struct text *text, const char *routine, uint64_t least_bytes,
                       const struct budget *budget);

#endif
