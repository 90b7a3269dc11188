/* What the program's threads tell the helper about memory that is in use. It is only advice. */
#ifndef SPILLWAY_SWAP_USES_H
#define SPILLWAY_SWAP_USES_H

#include "planner/swap/swap_policy.h"

/* The range is about to be used. Only the latest few are remembered. */
void swap_note_use(const void *start, uint64_t bytes);

/* The same, and it stays in use until swap_end_uses(). `held` is a set that starts as 0. */
void swap_begin_use(uint64_t *held, const void *start, uint64_t bytes);
void swap_end_uses(uint64_t *held);

/* For the helper, after each survey. */
void swap_uses_apply(const struct replacement *policy, struct swap_units units,
                     uint64_t unit_bytes);

void swap_uses_after_fork_in_child(void);

#endif
