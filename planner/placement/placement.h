/* Where a large allocation goes: the heap, or a disk. */
#ifndef SPILLWAY_PLANNER_PLACEMENT_H
#define SPILLWAY_PLANNER_PLACEMENT_H

#include "planner/budget/budget.h"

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

/* What an allocation asks of a process that can swap. */
struct swap_demand {
    uint64_t block_bytes;
    uint64_t all_bytes;  /* the block, and all other memory that could be swapped */
    uint64_t disk_bytes; /* what the disks could take of that */
    bool has_spilled;
    uint64_t library_bytes; /* of what is held, mapped files, which give way to a job that fits */
};

/*
 * Whether it goes to the heap although it does not fit beside the rest. It does if it could be
 * resident, and the disks have room for what must then leave. The budget holds only fixed memory.
 */
bool placement_fits_with_swap(const struct budget *budget, const struct swap_demand *demand);

/* What the heap must leave of RLIMIT_DATA, with this many BLAS buffers still to be mapped. */
uint64_t placement_data_kept_bytes(uint64_t blas_buffers);

/* The smallest limit under which `peak_bytes` of heap never spills, with the swap or without. */
uint64_t placement_limit_to_fit(struct guard guard, uint64_t peak_bytes);

/* The same for a process that can swap, which needs to keep no window free for spilled data. */
uint64_t placement_limit_to_fit_with_swap(struct guard guard, uint64_t peak_bytes);

#endif
