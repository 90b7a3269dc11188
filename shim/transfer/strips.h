/* The inside of a transfer, shared by its cached and direct ways. */
#ifndef SPILLWAY_TRANSFER_STRIPS_H
#define SPILLWAY_TRANSFER_STRIPS_H

#include "shim/transfer/internal.h"

struct strip {
    char *spilled;
    char *local;
    uint64_t bytes;
};

struct channel {
    const struct pool *pool;
    int cached_fd;
    int direct_fd;         /* -1 unless direct_io_descriptor() gives one */
    uint32_t sector_bytes; /* the unit of direct I/O */
    bool writes;
    bool drops_cache;
};

static inline struct strip strip_at(const struct transfer *transfer, uint64_t index)
{
    const int64_t edge = transfer->edge_bytes + (int64_t)index * transfer->edge_step_bytes;
    const uint64_t within = min_u64(edge > 0 ? (uint64_t)edge : 0, transfer->strip_bytes);
    const uint64_t start = transfer->extent == STRIPS_FROM_EDGE ? within : 0;
    const uint64_t end = transfer->extent == STRIPS_TO_EDGE ? within : transfer->strip_bytes;
    return (struct strip){transfer->spilled + index * transfer->spilled_stride_bytes + start,
                          transfer->local + index * transfer->local_stride_bytes + start,
                          end - start};
}

static inline bool is_in_pool(const struct pool *pool, struct strip strip)
{
    return strip.spilled >= pool->base && strip.spilled + strip.bytes <= pool->base + pool->bytes;
}

/* Moves one strip through the page cache, or failing that through the mapping. */
void move_cached(enum transfer_direction direction, struct strip strip,
                 const struct channel *channel);

/* Writes and drops the chunks that cached moves went through, unless the cache has room. */
void drop_behind(const struct channel *channel, const char *start, const char *end);

/* Strips [first, end), which lie inside the pool. */
struct strip_range {
    uint64_t first;
    uint64_t end;
};

/* Each moves a leading part of the range, and returns where it stopped. */
uint64_t direct_load_strips(const struct transfer *transfer, struct strip_range range,
                            const struct channel *channel, struct transfer_tools *tools);
uint64_t direct_store_strips(const struct transfer *transfer, struct strip_range range,
                             const struct channel *channel, struct transfer_tools *tools);

#endif
