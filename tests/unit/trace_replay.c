#include "tests/unit/trace_replay.h"

#include <stdlib.h>
#include <string.h>

/* A program that works on each page for a while, over a disk that reads 2 GB/s. */
enum { TOUCH_NS = 1000, FAULT_NS = 4000, DISK_BYTES_PER_NS = 2 };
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
        .now_ns = SECOND_NS,
    };
}

void replay_end(struct replay *replay)
{
    free(replay->chunks);
}

static void evict(struct replay *replay, struct replayed_chunk *chunk)
{
    const struct page_runs runs = page_runs_of(chunk->present, CHUNK_MOST_PAGES);
    replay->resident_bytes -= (uint64_t)runs.pages * REPLAY_PAGE_BYTES;
    memset(chunk->present, 0, sizeof chunk->present);
    chunk->changed = false;
    residency_remove(&replay->cache, &chunk->range, MISS_EVICTED);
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
    const struct page_runs runs = page_runs_of(chunk->present, CHUNK_MOST_PAGES);
    const uint32_t bytes = (uint32_t)((uint64_t)runs.pages * REPLAY_PAGE_BYTES);
    const struct arrival arrival = {.grown_bytes = bytes - chunk->range.bytes,
                                    .resident_bytes = bytes,
                                    .runs = (uint32_t)runs.count,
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
        for (uint32_t i = 0; i < region->chunks; i++)
            evict(replay, &replay->chunks[i]);
    }
}

static void run_round(struct replay *replay)
{
    for (uint32_t i = 0; i < replay->read_around.chunks; i++)
        if (replay->chunks[i].changed)
            observe(replay, &replay->chunks[i]);
    struct round_observation seen = {.rss = {.spill_bytes = replay->resident_bytes},
                                     .window = replay->window,
                                     .spilled_bytes = replay->read_around.chunks * CHUNK_BYTES,
                                     .now_ns = replay->now_ns};
    seen.allowed_bytes = eviction_allowed_bytes(&seen.window, &seen.rss);
    const uint64_t bound_bytes = eviction_bound_bytes(&replay->policy, &replay->cache, &seen);
    for (struct resident_range *victim; (victim = residency_victim(&replay->cache, bound_bytes));)
        evict(replay, (struct replayed_chunk *)victim);
    replay->next_round_ns = replay->now_ns + eviction_pace(&replay->policy, &seen).wait_ns;
}

static void fault(struct replay *replay, struct replayed_chunk *chunk, uint64_t index)
{
    const bool whole = replay->read_around.is_on;
    uint64_t bytes = 0;
    for (uint64_t i = whole ? 0 : index; i < (whole ? CHUNK_MOST_PAGES : index + 1); i++) {
        bytes += chunk->present[i] ? 0 : REPLAY_PAGE_BYTES;
        chunk->present[i] = 1;
    }
    chunk->changed = true;
    replay->faults++;
    replay->loaded_bytes += bytes;
    replay->resident_bytes += bytes;
    replay->peak_bytes = max_u64(replay->peak_bytes, replay->resident_bytes);
    replay->now_ns += FAULT_NS + bytes / DISK_BYTES_PER_NS;
}

void replay_touch(struct replay *replay, uint64_t page)
{
    struct replayed_chunk *chunk = &replay->chunks[page / CHUNK_MOST_PAGES];
    if (!chunk->present[page % CHUNK_MOST_PAGES])
        fault(replay, chunk, page % CHUNK_MOST_PAGES);
    replay->now_ns += TOUCH_NS;
    if (replay->now_ns >= replay->next_round_ns)
        run_round(replay);
}
