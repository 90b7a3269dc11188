#include "planner/placement/placement.h"

#include "planner/common/common.h"

#include <string.h>

/* Gap i lies before extent i; the last gap, number live_count, ends with the block. */
static uint64_t gap_start(const struct suballocator *block, size_t gap)
{
    return gap == 0 ? 0 : block->extents[gap - 1].offset + block->extents[gap - 1].bytes;
}

static uint64_t gap_end(const struct suballocator *block, size_t gap)
{
    return gap == block->live_count ? block->block_bytes : block->extents[gap].offset;
}

static enum suballocator_status find_live(const struct suballocator *block, uint64_t offset,
                                          size_t *index)
{
    size_t low = 0;
    size_t high = block->live_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (block->extents[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    if (offset >= block->block_bytes || offset < gap_start(block, low))
        return SUBALLOCATOR_UNKNOWN_OFFSET;
    return offset == gap_end(block, low) ? SUBALLOCATOR_OK : SUBALLOCATOR_ALREADY_FREE;
}

void suballocator_init(struct suballocator *block, uint64_t block_bytes, struct extent *storage,
                       size_t extent_capacity)
{
    *block = (struct suballocator){
        .extents = storage, .extent_capacity = extent_capacity, .block_bytes = block_bytes};
}

enum suballocator_status suballocator_take(struct suballocator *block, uint64_t bytes,
                                           uint64_t alignment, uint64_t *offset)
{
    if (bytes == 0)
        return SUBALLOCATOR_ZERO_SIZE;
    if (alignment == 0)
        alignment = SUBALLOCATOR_DEFAULT_ALIGNMENT;
    if ((alignment & (alignment - 1)) != 0)
        return SUBALLOCATOR_BAD_ALIGNMENT;
    if (block->live_count == block->extent_capacity)
        return SUBALLOCATOR_TOO_MANY;

    for (size_t gap = 0; gap <= block->live_count; gap++) {
        const uint64_t start = round_up(gap_start(block, gap), alignment);
        if (sub_u64(gap_end(block, gap), start) < bytes)
            continue;
        struct extent *slot = &block->extents[gap];
        memmove(slot + 1, slot, (block->live_count - gap) * sizeof *slot);
        *slot = (struct extent){start, bytes};
        block->live_count++;
        *offset = start;
        return SUBALLOCATOR_OK;
    }
    return SUBALLOCATOR_NO_ROOM;
}

enum suballocator_status suballocator_resize(struct suballocator *block, uint64_t offset,
                                             uint64_t bytes)
{
    size_t index = 0;
    const enum suballocator_status found = find_live(block, offset, &index);
    if (found != SUBALLOCATOR_OK)
        return found;
    if (bytes == 0)
        return SUBALLOCATOR_ZERO_SIZE;
    if (bytes > gap_end(block, index + 1) - offset)
        return SUBALLOCATOR_NO_ROOM;
    block->extents[index].bytes = bytes;
    return SUBALLOCATOR_OK;
}

enum suballocator_status suballocator_free(struct suballocator *block, uint64_t offset)
{
    size_t index = 0;
    const enum suballocator_status found = find_live(block, offset, &index);
    if (found != SUBALLOCATOR_OK)
        return found;
    struct extent *slot = &block->extents[index];
    block->live_count--;
    memmove(slot, slot + 1, (block->live_count - index) * sizeof *slot);
    return SUBALLOCATOR_OK;
}

uint64_t suballocator_free_bytes(const struct suballocator *block)
{
    uint64_t bytes = block->block_bytes;
    for (size_t i = 0; i < block->live_count; i++)
        bytes -= block->extents[i].bytes;
    return bytes;
}

uint64_t suballocator_largest_span(const struct suballocator *block)
{
    uint64_t largest = 0;
    for (size_t gap = 0; gap <= block->live_count; gap++)
        largest = max_u64(largest, gap_end(block, gap) - gap_start(block, gap));
    return largest;
}
