/* The memory that it takes to have some matrices resident where they lie, a chunk at a time. */
#ifndef SPILLWAY_PAGER_FOOTPRINT_H
#define SPILLWAY_PAGER_FOOTPRINT_H

#include "shim/pager/pin.h"
#include "shim/spill/pool.h"

/* Visits each chunk that any of the ranges touches, once. Set the first two fields only. */
struct chunk_walk {
    const struct pin_range *ranges;
    unsigned count;
    unsigned index; /* of the first range that touches `chunk` */
    struct chunk *chunk;
};

/* False after the last. */
bool next_chunk(struct chunk_walk *walk);

/* What the ranges need of one chunk. */
struct chunk_need {
    uint32_t bytes; /* resident once the need is met */
    bool is_whole;
    uint64_t pages[CHUNK_MOST_PAGES / 64]; /* a bit for each one touched, unless `is_whole` */
};

/* Takes the pager's lock, and may ask the kernel. */
struct chunk_need chunk_need_of(const struct chunk_walk *walk);

static inline bool needs_page(const struct chunk_need *need, size_t page)
{
    return need->pages[page / 64] >> page % 64 & 1U;
}

#endif
