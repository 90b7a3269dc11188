#include "shim/pager/internal.h"

#include "shim/record/record.h"

bool is_spilled(const void *start, uint64_t bytes)
{
    return pool_touching(start, bytes) != NULL;
}

uint64_t pin_footprint_bytes(const struct pin_range *ranges, unsigned count)
{
    uint64_t bytes = 0;
    for (struct chunk_walk walk = {.ranges = ranges, .count = count}; next_chunk(&walk);)
        bytes += chunk_need_of(&walk).bytes;
    return bytes;
}

/* `missing` grows to cover every chunk that has to be loaded. */
static void pin(const struct chunk_walk *walk, struct chunk_range *missing)
{
    struct chunk *chunk = walk->chunk;
    const struct chunk_need need = chunk_need_of(walk);
    pager_lock();
    const uint64_t loaded_bytes = sub_u64(need.bytes, chunk->range.bytes);
    const bool hit = residency_pin(&pager.cache, &chunk->range, need.bytes);
    if (!hit)
        record_miss_reason(pager.cache.last_miss);
    if (!hit && need.is_whole)
        read_around_expect_pass(chunk);
    pager_unlock();
    if (!hit)
        *missing = (struct chunk_range){missing->first ? missing->first : chunk, chunk + 1};
    record_count(hit ? COUNTER_CACHE_HITS : COUNTER_CACHE_MISSES, 1);
    record_count(hit ? COUNTER_CACHE_AVOIDED_BYTES : COUNTER_CACHE_LOADED_BYTES,
                 hit ? need.bytes : loaded_bytes);
}

/* Maps the pages. Before Linux 5.14 this fails, and the BLAS faults them in as it goes. */
static void map_in(const struct chunk *chunk, uint64_t offset, uint64_t bytes)
{
    pages_advise(chunk_address(chunk) + offset, bytes, ADVICE_POPULATE_READ);
}

/* Starts the reads early, since without read-around each page would be a wait for the disk. */
static void ask_for(const struct chunk *chunk, uint64_t offset, uint64_t bytes)
{
    pager_lock();
    const bool is_read_around = !chunk->region || chunk->region->read_around.is_on;
    pager_unlock();
    if (bytes < CHUNK_BYTES || !is_read_around)
        prefetch_now(chunk, offset, bytes);
}

typedef void run_visitor(const struct chunk *chunk, uint64_t offset, uint64_t bytes);

static void visit_missing_runs(struct chunk_walk walk, const struct chunk_range *all_missing,
                               run_visitor *visit)
{
    const size_t page = page_bytes();
    while (next_chunk(&walk)) {
        const struct chunk_range missing = all_missing[walk.index];
        if (!missing.first || walk.chunk < missing.first || walk.chunk >= missing.end)
            continue;
        const struct chunk_need need = chunk_need_of(&walk);
        if (need.is_whole)
            visit(walk.chunk, 0, CHUNK_BYTES);
        for (size_t first = 0, end = 0; !need.is_whole && first < CHUNK_BYTES / page;
             first = end + 1) {
            for (end = first; end < CHUNK_BYTES / page && needs_page(&need, end);)
                end++;
            if (end > first)
                visit(walk.chunk, first * page, (end - first) * page);
        }
    }
}

void pin_all(const struct pin_range *ranges, unsigned count)
{
    const struct chunk_walk start = {.ranges = ranges, .count = count};
    struct chunk_range missing[PINNED_MOST] = {0};
    bool any_missing = false;
    for (struct chunk_walk walk = start; next_chunk(&walk);) {
        pin(&walk, &missing[walk.index]);
        any_missing = any_missing || missing[walk.index].first;
    }
    if (any_missing) {
        governor_make_room();
        visit_missing_runs(start, missing, ask_for);
        visit_missing_runs(start, missing, map_in);
    }
}

void unpin_all(const struct pin_range *ranges, unsigned count)
{
    pager_lock();
    for (struct chunk_walk walk = {.ranges = ranges, .count = count}; next_chunk(&walk);)
        residency_unpin(&pager.cache, &walk.chunk->range);
    pager_unlock();
}

void mark_range_cold(const void *start, uint64_t bytes, bool is_cold)
{
    const struct chunk_range chunks = chunks_under(start, bytes);
    pager_lock();
    for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++)
        residency_mark_cold(&pager.cache, &chunk->range, is_cold);
    pager_unlock();
}
