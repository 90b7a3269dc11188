/* First fit over one block, in offsets. The caller owns the storage and any locking. */
#ifndef SPILLWAY_PLANNER_SUBALLOCATOR_H
#define SPILLWAY_PLANNER_SUBALLOCATOR_H

#include <stddef.h>
#include <stdint.h>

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
