/*
 * Where an allocation goes: the heap or a disk, which disk, and where in a spill file. These are
 * pure functions, which make no system call and read no clock. The caller owns all state, and any
 * thread may call them.
 */
#ifndef SPILLWAY_PLANNER_PLACEMENT_PLACEMENT_H
#define SPILLWAY_PLANNER_PLACEMENT_PLACEMENT_H

#include "planner/budget/budget.h"

#include <stdbool.h>

/* ---- disk_choice.c ---- */

struct disk_offer {
    bool is_usable;
    uint64_t room_bytes;
    uint64_t capacity_bytes;
    uint64_t bytes_per_second; /* 0 if not measured */
};

/* False if no usable disk has room. */
bool disk_offer_choose(const struct disk_offer *offers, size_t count, uint64_t request_bytes,
                       size_t *chosen);

/* ---- placement.c ---- */

struct placement {
    uint64_t window_bytes;    /* kept free for spilled data to pass through */
    uint64_t heap_room_bytes; /* the largest allocation that the heap would be given */
    bool fits_heap;
    bool fits_heap_without_window; /* decides when there is no disk to be had */
    bool can_be_swapped;           /* decides when the disks take only swapped memory */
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

/* Whether the disks have room for what must leave memory. The budget holds only fixed memory. */
bool placement_can_be_swapped(const struct budget *budget, const struct swap_demand *demand);

/*
 * Whether it goes to the heap although it does not fit beside the rest. It does if it could be
 * resident, and the rest can be swapped.
 */
bool placement_fits_with_swap(const struct budget *budget, const struct swap_demand *demand);

/* What the heap must leave of RLIMIT_DATA, with this many BLAS buffers still to be mapped. */
uint64_t placement_data_kept_bytes(uint64_t blas_buffers);

/* The smallest limit under which `peak_bytes` of heap never spills, with the swap or without. */
uint64_t placement_limit_to_fit(struct guard guard, uint64_t peak_bytes);

/* The same for a process that can swap, which needs to keep no window free for spilled data. */
uint64_t placement_limit_to_fit_with_swap(struct guard guard, uint64_t peak_bytes);

/* ---- suballocator.c ---- */
/* First fit over one block, in offsets. The caller owns the storage and any locking. */

#define SUBALLOCATOR_DEFAULT_ALIGNMENT 64

/* A live allocation. Free space is whatever lies between two of them. */
struct extent {
    uint64_t offset;
    uint64_t bytes;
};

struct suballocator {
    struct extent *extents; /* sorted by offset */
    size_t live_count;
    size_t extent_capacity;
    uint64_t block_bytes;
};

enum suballocator_status {
    SUBALLOCATOR_OK,
    SUBALLOCATOR_ZERO_SIZE,
    SUBALLOCATOR_BAD_ALIGNMENT,
    SUBALLOCATOR_NO_ROOM,
    SUBALLOCATOR_TOO_MANY,
    SUBALLOCATOR_UNKNOWN_OFFSET, /* outside the block, or inside a live allocation */
    SUBALLOCATOR_ALREADY_FREE
};

void suballocator_init(struct suballocator *block, uint64_t block_bytes, struct extent *storage,
                       size_t extent_capacity);

/* An alignment of 0 means the default. */
enum suballocator_status suballocator_take(struct suballocator *block, uint64_t bytes,
                                           uint64_t alignment, uint64_t *offset);

/* Grows or shrinks a live allocation where it lies. */
enum suballocator_status suballocator_resize(struct suballocator *block, uint64_t offset,
                                             uint64_t bytes);
enum suballocator_status suballocator_free(struct suballocator *block, uint64_t offset);

uint64_t suballocator_free_bytes(const struct suballocator *block);
uint64_t suballocator_largest_span(const struct suballocator *block);

#endif
