/*
 * numpy transposes a matrix with one strided copy for each column. Such a *strided walk* takes one
 * entry from every row, then the next entry from every row, and so on. The *band* is the pages that
 * hold the next stretch of each row. If that fits in memory, each page is read only once.
 */
#ifndef SPILLWAY_PLANNER_BAND_H
#define SPILLWAY_PLANNER_BAND_H

#include "planner/paging/page_set.h"
#include "planner/paging/window.h"

/* One copy of the walk. */
struct strided_entries {
    uint64_t first; /* its address */
    uint64_t count;
    uint64_t stride_bytes;
    uint64_t entry_bytes;
};

static inline uint64_t strided_span_bytes(const struct strided_entries *entries)
{
    return add_u64(mul_u64(entries->count - 1, entries->stride_bytes), entries->entry_bytes);
}

struct band_plan {
    uint64_t stretch_bytes;   /* of each row; 0 if there is to be no band */
    uint64_t passing_bytes;   /* what other spilled memory may take beside it */
    uint64_t shortfall_bytes; /* of the window, if there is no band for want of room */
};

/* There is no band for a walk over memory that fits the window whole. */
struct band_plan band_plan(const struct strided_entries *entries, const struct window *window,
                           uint64_t page_bytes);

/* The band's pages in the chunk at `chunk_address`. */
struct page_set band_pages(const struct strided_entries *entries, uint64_t stretch_bytes,
                           uint64_t chunk_address, uint64_t page_bytes);

#endif
