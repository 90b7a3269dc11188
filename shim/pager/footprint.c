#include "shim/pager/internal.h"

/* The range's strips that end after the chunk's start, and begin before its end. */
struct strips {
    uint64_t first;
    uint64_t end;
};

static struct strips strips_in(const struct pin_range *range, const struct chunk *chunk)
{
    const uintptr_t start = (uintptr_t)range->start;
    const uintptr_t low = (uintptr_t)chunk_address(chunk);
    const uintptr_t high = min_u64(low + CHUNK_BYTES, add_u64(start, range->bytes));
    if (high <= start || high <= low)
        return (struct strips){0};
    if (range->stride_bytes == 0)
        return (struct strips){0, 1};
    const uintptr_t first_end = start + range->strip_bytes;
    return (struct strips){low < first_end ? 0 : (low - first_end) / range->stride_bytes + 1,
                           (high - 1 - start) / range->stride_bytes + 1};
}

static bool touches(const struct pin_range *range, const struct chunk *chunk)
{
    const struct strips strips = strips_in(range, chunk);
    return strips.first < strips.end;
}

/* The range's next chunk after `last`, or its first if that is NULL. NULL after its last. */
static struct chunk *chunk_after(const struct pin_range *range, struct chunk *last)
{
    const struct chunk_range chunks = chunks_under(range->start, range->bytes);
    struct chunk *chunk = last ? last + 1 : chunks.first;
    if (chunk < chunks.end && !touches(range, chunk)) {
        const char *strip =
            (const char *)range->start + strips_in(range, chunk).first * range->stride_bytes;
        chunk += (uint64_t)(strip - chunk_address(chunk)) / CHUNK_BYTES;
    }
    return chunk < chunks.end ? chunk : NULL;
}

static bool was_visited(const struct chunk_walk *walk)
{
    for (unsigned i = 0; i < walk->index; i++)
        if (touches(&walk->ranges[i], walk->chunk) &&
            pool_touching(walk->ranges[i].start, walk->ranges[i].bytes) == walk->chunk->pool)
            return true;
    return false;
}

bool next_chunk(struct chunk_walk *walk)
{
    while (walk->index < walk->count) {
        walk->chunk = chunk_after(&walk->ranges[walk->index], walk->chunk);
        if (!walk->chunk)
            walk->index++;
        else if (!was_visited(walk))
            return true;
    }
    return false;
}

/* The pager would take a range this dense for a pass in order, and read whole chunks. */
static bool is_dense(const struct pin_range *range)
{
    return range->stride_bytes == 0 || mul_u64(range->strip_bytes + page_bytes(), CHUNK_BYTES) >=
                                           mul_u64(range->stride_bytes, DENSE_BYTES);
}

/* Pinning a dense range may switch read-around on for its whole region. Under the pager's lock. */
static bool comes_whole(const struct chunk_walk *walk)
{
    const struct chunk *region = walk->chunk->region;
    if (!region || region->read_around.is_on)
        return true;
    const uintptr_t start = (uintptr_t)chunk_address(region);
    for (const struct pin_range *range = walk->ranges; range < walk->ranges + walk->count; range++)
        if (is_dense(range) &&
            (uintptr_t)range->start < start + region->read_around.chunks * CHUNK_BYTES &&
            start < add_u64((uintptr_t)range->start, range->bytes))
            return true;
    return false;
}

static void add_pages(struct chunk_need *need, const struct pin_range *range,
                      const struct chunk *chunk)
{
    const int shift = __builtin_ctzll(page_bytes());
    const uintptr_t low = (uintptr_t)chunk_address(chunk);
    const struct strips strips = strips_in(range, chunk);
    for (uint64_t strip = strips.first; strip < strips.end; strip++) {
        const uintptr_t start = (uintptr_t)range->start + strip * range->stride_bytes;
        const uint64_t last = (min_u64(start + range->strip_bytes - low, CHUNK_BYTES) - 1) >> shift;
        for (uint64_t page = sub_u64(start, low) >> shift; page <= last; page++) {
            need->bytes += (uint32_t)!needs_page(need, page) << shift;
            need->pages[page / 64] |= UINT64_C(1) << page % 64;
        }
    }
}

/* With each page that it maps, the kernel may map the cached ones around it. */
static uint32_t bytes_with_cached_pages(const struct chunk_need *need, const struct chunk *chunk)
{
    unsigned char cached[CHUNK_MOST_PAGES];
    if (mincore(chunk_address(chunk), CHUNK_BYTES, cached) != 0)
        return CHUNK_BYTES;
    const size_t pages = CHUNK_BYTES / page_bytes();
    size_t count = 0;
    for (size_t page = 0; page < pages; page++)
        count += (cached[page] & 1U) || needs_page(need, page);
    return (uint32_t)(count * page_bytes());
}

struct chunk_need chunk_need_of(const struct chunk_walk *walk)
{
    const struct pin_range *end = walk->ranges + walk->count;
    pager_lock();
    struct chunk_need need = {.is_whole = comes_whole(walk)};
    const uint32_t resident_bytes = walk->chunk->range.bytes;
    pager_unlock();
    for (const struct pin_range *range = walk->ranges + walk->index; range < end; range++)
        if (!need.is_whole)
            add_pages(&need, range, walk->chunk);
    if (need.is_whole)
        need.bytes = CHUNK_BYTES;
    else if (resident_bytes >= need.bytes)
        need.bytes = resident_bytes;
    else
        need.bytes = bytes_with_cached_pages(&need, walk->chunk);
    return need;
}
