#include "shim/memory/hold.h"

#include "shim/memory/budget.h"
#include "shim/memory/governor.h"
#include "shim/memory/pattern.h"
#include "shim/memory/regions.h"
#include "shim/record/record.h"
#include "shim/system/pages.h"
#include "shim/system/writeback.h"

bool is_spilled(const void *start, uint64_t bytes)
{
    return pool_touching(start, bytes) != NULL;
}

uint64_t hold_footprint_bytes(const void *start, uint64_t bytes)
{
    const struct chunk_range chunks = chunks_under(start, bytes);
    return (uint64_t)(chunks.end - chunks.first) * CHUNK_BYTES;
}

bool held_merge(struct held *range, const struct held *other)
{
    const uintptr_t start = min_u64((uintptr_t)range->start, (uintptr_t)other->start);
    const uintptr_t end = max_u64(add_u64((uintptr_t)range->start, range->bytes),
                                  add_u64((uintptr_t)other->start, other->bytes));
    if (end - start >= add_u64(range->bytes, other->bytes))
        return false;
    *range = (struct held){(const void *)start, end - start, range->written || other->written};
    return true;
}

/* What is still to be done for a range once it is pinned. */
struct errands {
    struct chunk_range missing; /* covers every chunk that is */
    bool newly_read_mostly;
};

static struct errands pin(const struct held *range)
{
    const struct chunk_range chunks = chunks_under(range->start, range->bytes);
    struct errands errands = {0};
    pthread_mutex_lock(&paging.lock);
    const struct residency before = paging.cache;
    for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++) {
        if (!residency_hold(&paging.cache, &chunk->range, CHUNK_BYTES)) {
            pattern_expect_pass(chunk);
            errands.missing.first = errands.missing.first ? errands.missing.first : chunk;
            errands.missing.end = chunk + 1;
        }
        if (advice_fold(&chunk->range.advice,
                        range->written ? HINT_CLEAR_READ_MOSTLY : HINT_READ_MOSTLY))
            errands.newly_read_mostly = !range->written;
    }
    const struct residency after = paging.cache;
    pthread_mutex_unlock(&paging.lock);
    record_count(COUNTER_CACHE_HITS, after.hits - before.hits);
    record_count(COUNTER_CACHE_MISSES, after.misses - before.misses);
    record_count(COUNTER_CACHE_LOADED_BYTES, after.loaded_bytes - before.loaded_bytes);
    record_count(COUNTER_CACHE_AVOIDED_BYTES, after.avoided_bytes - before.avoided_bytes);
    return errands;
}

/* Where eviction is coming, an input is written now, while the BLAS keeps the processors busy. */
static void write_early(const struct held *range)
{
    const struct window window = budget_window();
    const struct chunk_range chunks = chunks_under(range->start, range->bytes);
    /* The chunks at its ends may hold a neighbour that is still being written. */
    if (chunks.end - chunks.first > 2 && !window.keeps_page_cache &&
        regions_live_bytes() / 2 > add_u64(window.spill_bytes, range->bytes)) {
        const int fd = descriptor_get(&chunks.first->pool->file.cached);
        writeback_require(fd,
                          writeback_start(fd, chunk_offset(chunks.first + 1),
                                          (uint64_t)(chunks.end - chunks.first - 2) * CHUNK_BYTES));
    }
}

void hold_all(const struct held *ranges, unsigned count)
{
    struct errands errands[HELD_MOST];
    bool any_missing = false;
    for (unsigned i = 0; i < count; i++) {
        errands[i] = pin(&ranges[i]);
        any_missing = any_missing || errands[i].missing.first;
    }
    if (any_missing)
        governor_make_room();
    for (unsigned i = 0; i < count; i++) {
        const struct chunk_range missing = errands[i].missing;
        /* Before Linux 5.14 this fails, and the BLAS faults the pages in as it goes. */
        if (missing.first)
            pages_advise(chunk_address(missing.first),
                         (size_t)(missing.end - missing.first) * CHUNK_BYTES, MADV_POPULATE_READ);
        if (errands[i].newly_read_mostly)
            write_early(&ranges[i]);
    }
}

void hold_release_all(const struct held *ranges, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const struct chunk_range chunks = chunks_under(ranges[i].start, ranges[i].bytes);
        pthread_mutex_lock(&paging.lock);
        for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++)
            residency_release(&paging.cache, &chunk->range);
        pthread_mutex_unlock(&paging.lock);
    }
}

void advise_range(const void *start, uint64_t bytes, enum hint hint)
{
    const struct chunk_range chunks = chunks_under(start, bytes);
    pthread_mutex_lock(&paging.lock);
    for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++)
        residency_advise(&paging.cache, &chunk->range, hint);
    pthread_mutex_unlock(&paging.lock);
}
