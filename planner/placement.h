/* Where a large allocation goes: the heap, or a disk. */
#ifndef SPILLWAY_PLANNER_PLACEMENT_H
#define SPILLWAY_PLANNER_PLACEMENT_H

#include "planner/budget.h"

#include <stdbool.h>

struct placement {
    uint64_t window_bytes;    /* kept free for spilled data to pass through */
    uint64_t heap_room_bytes; /* the largest allocation that the heap would be given */
    bool fits_heap;
    bool fits_heap_without_window; /* decides when there is no disk to be had */
};

/* `data_room_bytes` is what RLIMIT_DATA leaves for the heap, or UNBOUNDED. */
struct placement placement_plan(const struct budget *budget, uint64_t data_room_bytes,
                                uint64_t request_bytes);

/* What the heap must leave of RLIMIT_DATA, with this many OpenBLAS buffers still to be mapped. */
uint64_t placement_data_kept_bytes(uint64_t blas_buffers);

/* The smallest limit under which `peak_bytes` of heap never spills. */
uint64_t placement_limit_to_fit(struct guard guard, uint64_t peak_bytes);

#endif
