#include "planner/pools/pools.h"

/* A row starts anywhere in a page, so on average a stretch takes a page more than its length. */
struct band_plan band_plan(const struct strided_entries *entries, const struct window *window,
                           uint64_t page_bytes)
{
    const uint64_t span_bytes = strided_span_bytes(entries);
    if (span_bytes <= window->spill_bytes)
        return (struct band_plan){0};
    const uint64_t passing_bytes = max_u64(window->spill_bytes / MARGIN_PART, LEAST_WINDOW_BYTES);
    const uint64_t room_bytes = sub_u64(window->spill_bytes, passing_bytes);
    const uint64_t least_bytes =
        min_u64(span_bytes, mul_u64(entries->count, page_bytes + LEAST_STRETCH_BYTES));
    if (room_bytes < least_bytes)
        return (struct band_plan){.shortfall_bytes = least_bytes - room_bytes};
    const uint64_t stretch_bytes =
        room_bytes >= span_bytes ? entries->stride_bytes : room_bytes / entries->count - page_bytes;
    return (struct band_plan){
        round_down(min_u64(stretch_bytes, PAGES_PER_FETCH * page_bytes), entries->entry_bytes),
        .passing_bytes = passing_bytes};
}

struct page_set band_pages(const struct strided_entries *entries, uint64_t stretch_bytes,
                           uint64_t chunk_address, uint64_t page_bytes)
{
    struct page_set pages = {{0}};
    const uint64_t chunk_end = chunk_address + CHUNK_BYTES;
    uint64_t row = divide_up(sub_u64(chunk_address + 1, entries->first + stretch_bytes),
                             entries->stride_bytes);
    for (; row < entries->count; row++) {
        const uint64_t start = entries->first + row * entries->stride_bytes;
        if (start >= chunk_end)
            break;
        const uint64_t last =
            (min_u64(start + stretch_bytes, chunk_end) - 1 - chunk_address) / page_bytes;
        for (uint64_t page = sub_u64(start, chunk_address) / page_bytes; page <= last; page++)
            page_set_add(&pages, (int)page);
    }
    return pages;
}
