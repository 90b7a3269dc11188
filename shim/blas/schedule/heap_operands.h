/* Operands that are not in a pool, and so may be resident, swapped, or partly each. */
#ifndef SPILLWAY_BLAS_SCHEDULE_HEAP_OPERANDS_H
#define SPILLWAY_BLAS_SCHEDULE_HEAP_OPERANDS_H

#include "planner/paging/swap_bounds.h"
#include "shim/blas/abi/routine.h"

/*
 * If they can't all be resident, marks the largest to be staged, so that they pass through the call
 * in blocks. Returns what the call needs resident of the memory that can be swapped, which is
 * `swappable_bytes` in all.
 */
uint64_t heap_operands_choose(struct problem *problem, struct capacity capacity,
                              uint64_t fixed_bytes, uint64_t swappable_bytes);

/*
 * Marks a real call's operands to be staged: those in a pool, and then as above by what the process
 * holds now, if it can swap. Those that stay are added to `uses`, as by swap_begin_use().
 */
uint64_t heap_operands_place(struct problem *problem, uint64_t *uses);

#endif
