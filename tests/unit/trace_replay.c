#include "tests/unit/trace_replay.h"

#include <stdlib.h>

/* A program that works on each page for a while, over a disk that reads 2 GB/s. */
enum { TOUCH_NS = 1000, FAULT_NS = 4000, DISK_BYTES_PER_NS = 2, FAULT_AROUND_PAGES = 16 };
#define MARGIN_BYTES (8 * MIB)

struct replay replay_begin(uint64_t region_bytes, uint64_t window_bytes, bool has_read_around)
{
    const uint32_t chunks = (uint32_t)(region_bytes / CHUNK_BYTES);
    return (struct replay){
        .chunks = calloc(chunks, sizeof(struct replayed_chunk)),
        .window = {.margin_bytes = MARGIN_BYTES,
                   .ceiling_bytes = window_bytes,
                   .spill_bytes = window_bytes},
        .read_around = {.chunks = chunks, .is_on = has_read_around},
        .walks = {.chunks = chunks,
                  .window_pages = window_bytes / REPLAY_PAGE_BYTES,
                  .chunk_pages = CHUNK_MOST_PAGES},
        .now_ns = SECOND_NS,
    };
}

void replay_end(struct replay *replay)
{
    free(replay->chunks);
}

static uint32_t bytes_of(struct page_set pages)
{
    return (uint32_t)((uint64_t)page_set_count(&pages) * REPLAY_PAGE_BYTES);
}

static uint32_t unmapped_ahead_bytes(const struct replayed_chunk *chunk)
{
    return bytes_of(page_set_without(chunk->walk.ahead, chunk->mapped));
}

static struct column_walk *walk_of(struct resident_range *range)
{
    return &((struct replayed_chunk *)range)->walk;
}

static bool is_in_band(void *owner, struct resident_range *range)
{
    (void)owner;
    return ((const struct replayed_chunk *)range)->is_in_band;
}

static void unmap(void *owner, struct resident_range *range, const struct page_set *pages)
{
    struct replay *replay = owner;
    struct replayed_chunk *chunk = (struct replayed_chunk *)range;
    replay->resident_bytes -= bytes_of(*pages);
    chunk->mapped = page_set_without(chunk->mapped, *pages);
}

static void evict(void *owner, struct resident_range *range)
{
    struct replay *replay = owner;
    struct replayed_chunk *chunk = (struct replayed_chunk *)range;
    replay->resident_bytes -= bytes_of(chunk->mapped);
    replay->ahead_bytes -= unmapped_ahead_bytes(chunk);
    chunk->mapped = (struct page_set){{0}};
    chunk->walk = (struct column_walk){0};
    residency_remove(&replay->cache, range, MISS_EVICTED);
}

void replay_evict_down_to(struct replay *replay, uint64_t bound_bytes)
{
    struct evictor evictor = {.owner = replay,
                              .page_bytes = REPLAY_PAGE_BYTES,
                              .walk_of = walk_of,
                              .is_in_band = is_in_band,
                              .unmap = unmap,
                              .evict = evict};
    for (uint32_t i = 0; i < replay->read_around.chunks; i++)
        evictor.has_walks |= replay->chunks[i].walk.direction != WALK_NONE;
    victims_evict(&replay->cache, bound_bytes, &evictor);
}

static uint64_t chunks_in_use(const struct replay *replay)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < replay->read_around.chunks; i++)
        count += chunk_is_in_use(&replay->chunks[i].growth, replay->chunks[i].range.bytes,
                                 replay->now_ns);
    return count;
}

static void observe(struct replay *replay, struct replayed_chunk *chunk)
{
    struct read_around *region = &replay->read_around;
    const uint32_t bytes = bytes_of(chunk->mapped);
    const struct arrival arrival = {.grown_bytes = bytes - chunk->range.bytes,
                                    .faulted_bytes =
                                        bytes_of(column_walk_faulted(&chunk->walk, &chunk->mapped)),
                                    .resident_bytes = bytes,
                                    .runs = (uint32_t)page_set_count_runs(&chunk->mapped),
                                    .now_ns = replay->now_ns,
                                    .spilled_bytes = region->chunks * CHUNK_BYTES,
                                    .window = replay->window};
    chunk->changed = false;
    residency_observe(&replay->cache, &chunk->range, bytes);
    const enum read_around_verdict verdict = read_around_judge(region, &chunk->growth, &arrival);
    if (verdict == READ_AROUND_SEES_PASS)
        read_around_switch(region, read_around_has_room(chunks_in_use(replay), &replay->window));
    if (verdict == READ_AROUND_PROBES) {
        replay->probes++;
        read_around_switch(region, false);
    }
    if (region->is_on) {
        column_walk_note(&chunk->walk, &chunk->mapped);
        return;
    }
    const uint32_t ahead_bytes =
        bytes_of(column_walk_follow(&chunk->walk, &chunk->mapped, &replay->walks));
    replay->ahead_bytes += ahead_bytes;
    replay->loaded_bytes += ahead_bytes;
}

static void run_round(struct replay *replay)
{
    for (uint32_t i = 0; i < replay->read_around.chunks; i++)
        if (replay->chunks[i].changed)
            observe(replay, &replay->chunks[i]);
    struct round_observation seen = {.rss = {.spill_bytes = replay->resident_bytes},
                                     .window = replay->window,
                                     .spilled_bytes = replay->read_around.chunks * CHUNK_BYTES,
                                     .ahead_bytes = replay->ahead_bytes,
                                     .now_ns = replay->now_ns};
    seen.allowed_bytes = eviction_allowed_bytes(&seen.window, &seen.rss);
    replay_evict_down_to(replay, eviction_bound_bytes(&replay->policy, &replay->cache, &seen));
    replay->next_round_ns = replay->now_ns + eviction_pace(&replay->policy, &seen).wait_ns;
}

static void fault(struct replay *replay, struct replayed_chunk *chunk, int page)
{
    const struct page_set cached = page_set_union(chunk->mapped, chunk->walk.ahead);
    struct page_set after = chunk->mapped;
    page_set_add(&after, page);
    const int first = page - page % FAULT_AROUND_PAGES;
    for (int near = first; near < first + FAULT_AROUND_PAGES; near++)
        if (page_set_has(&cached, near))
            page_set_add(&after, near);
    if (replay->read_around.is_on && !page_set_has(&cached, page))
        after = page_set_first(CHUNK_MOST_PAGES);

    const uint64_t loaded_bytes = bytes_of(page_set_without(after, cached));
    const uint64_t mapped_bytes = bytes_of(page_set_without(after, chunk->mapped));
    chunk->mapped = after;
    chunk->changed = true;
    replay->faults += loaded_bytes > 0;
    replay->loaded_bytes += loaded_bytes;
    replay->ahead_bytes -= mapped_bytes - loaded_bytes;
    replay->resident_bytes += mapped_bytes;
    replay->peak_bytes = max_u64(replay->peak_bytes, replay->resident_bytes + replay->ahead_bytes);
    replay->now_ns += FAULT_NS + loaded_bytes / DISK_BYTES_PER_NS;
}

void replay_touch(struct replay *replay, uint64_t page)
{
    struct replayed_chunk *chunk = &replay->chunks[page / CHUNK_MOST_PAGES];
    if (!page_set_has(&chunk->mapped, (int)(page % CHUNK_MOST_PAGES)))
        fault(replay, chunk, (int)(page % CHUNK_MOST_PAGES));
    replay->now_ns += TOUCH_NS;
    if (replay->now_ns >= replay->next_round_ns)
        run_round(replay);
}
