#include "shim/pager/pin.h"

#include "shim/budget/budget.h"
#include "shim/budget/spilled.h"
#include "shim/os/pages.h"
#include "shim/pager/footprint.h"
#include "shim/pager/governor.h"
#include "shim/pager/pager.h"
#include "shim/pager/prefetch.h"
#include "shim/pager/read_around.h"
#include "shim/record/record.h"
#include "shim/spill/writeback.h"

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

/* What is still to be done for a range once it is pinned. */
struct pending_loads {
    struct chunk_range missing; /* covers every chunk that is */
    bool newly_read_mostly;
};

static void pin(const struct chunk_walk *walk, struct pending_loads *pending_loads)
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
    if (hints_fold(&chunk->range.hints, need.written ? HINT_CLEAR_READ_MOSTLY : HINT_READ_MOSTLY))
        pending_loads->newly_read_mostly = !need.written && need.is_whole;
    pager_unlock();
    if (!hit)
        pending_loads->missing = (struct chunk_range){
            pending_loads->missing.first ? pending_loads->missing.first : chunk, chunk + 1};
    record_count(hit ? COUNTER_CACHE_HITS : COUNTER_CACHE_MISSES, 1);
    record_count(hit ? COUNTER_CACHE_AVOIDED_BYTES : COUNTER_CACHE_LOADED_BYTES,
                 hit ? need.bytes : loaded_bytes);
}

/* Before Linux 5.14 this fails, and the BLAS faults the pages in as it goes. */
static void map_in(const struct chunk *chunk, uint64_t offset, uint64_t bytes)
{
    pages_advise(chunk_address(chunk) + offset, bytes, ADVICE_POPULATE_READ);
}

/* Without read-around each page would be a wait for the disk, so all are asked for first. */
static void ask_for(const struct chunk *chunk, uint64_t offset, uint64_t bytes)
{
    pager_lock();
    const bool is_read_around = !chunk->region || chunk->region->read_around.is_on;
    pager_unlock();
    if (bytes < CHUNK_BYTES || !is_read_around)
        prefetch_now(chunk, offset, bytes);
}

typedef void run_visitor(const struct chunk *chunk, uint64_t offset, uint64_t bytes);

static void visit_missing_runs(struct chunk_walk walk, const struct pending_loads *pending_loads,
                               run_visitor *visit)
{
    const size_t page = page_bytes();
    while (next_chunk(&walk)) {
        const struct chunk_range missing = pending_loads[walk.index].missing;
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

/* Where eviction is coming, an input is written now, while the BLAS keeps the processors busy. */
static void write_early(const struct pin_range *range)
{
    const struct window window = budget_window();
    const struct chunk_range chunks = chunks_under(range->start, range->bytes);
    /* The chunks at its ends may hold a neighbour that is still being written. */
    if (chunks.end - chunks.first > 2 && !window.keeps_page_cache &&
        spilled_total_bytes() / 2 > add_u64(window.spill_bytes, range->bytes)) {
        const int fd = descriptor_get(&chunks.first->pool->file.cached);
        writeback_require(fd,
                          writeback_start(fd, chunk_offset(chunks.first + 1),
                                          (uint64_t)(chunks.end - chunks.first - 2) * CHUNK_BYTES));
    }
}

void pin_all(const struct pin_range *ranges, unsigned count)
{
    const struct chunk_walk start = {.ranges = ranges, .count = count};
    struct pending_loads pending_loads[PINNED_MOST] = {0};
    bool any_missing = false;
    for (struct chunk_walk walk = start; next_chunk(&walk);) {
        pin(&walk, &pending_loads[walk.index]);
        any_missing = any_missing || pending_loads[walk.index].missing.first;
    }
    if (any_missing) {
        governor_make_room();
        visit_missing_runs(start, pending_loads, ask_for);
        visit_missing_runs(start, pending_loads, map_in);
    }
    for (unsigned i = 0; i < count; i++)
        if (pending_loads[i].newly_read_mostly)
            write_early(&ranges[i]);
}

void unpin_all(const struct pin_range *ranges, unsigned count)
{
    pager_lock();
    for (struct chunk_walk walk = {.ranges = ranges, .count = count}; next_chunk(&walk);)
        residency_unpin(&pager.cache, &walk.chunk->range);
    pager_unlock();
}

void advise_range(const void *start, uint64_t bytes, enum hint hint)
{
    const struct chunk_range chunks = chunks_under(start, bytes);
    pager_lock();
    for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++)
        residency_advise(&pager.cache, &chunk->range, hint);
    pager_unlock();
}
