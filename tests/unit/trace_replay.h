/*
 * Replays a program's page accesses against the paging policy, with a model in place of the kernel
 * and the clock. The program has one spilled region, and evicted pages leave memory at once.
 * Pages that are read ahead arrive at once too, and a fault maps those within its 64 KiB.
 */
#ifndef SPILLWAY_TESTS_UNIT_TRACE_REPLAY_H
#define SPILLWAY_TESTS_UNIT_TRACE_REPLAY_H

#include "planner/pools/pools.h"

#define REPLAY_PAGE_BYTES (CHUNK_BYTES / CHUNK_MOST_PAGES)

struct replayed_chunk {
    struct resident_range range; /* first, so that a range leads back to its chunk */
    struct chunk_growth growth;
    struct column_walk walk;
    struct page_set mapped;
    bool changed; /* since the last round */
    bool is_in_band;
};

struct replay {
    struct replayed_chunk *chunks;
    struct window window;
    struct residency cache;
    struct eviction_policy policy;
    struct read_around read_around;
    struct walk_region walks;
    uint64_t now_ns;
    uint64_t next_round_ns;
    uint64_t resident_bytes;
    uint64_t ahead_bytes;
    /* What the trace has cost so far. */
    uint64_t faults; /* that waited for the disk */
    uint64_t loaded_bytes;
    uint64_t peak_bytes; /* mapped or read ahead */
    uint64_t probes;
};

struct replay replay_begin(uint64_t region_bytes, uint64_t window_bytes, bool has_read_around);

/* The program uses one page of the region. The governor's rounds run when they are due. */
void replay_touch(struct replay *replay, uint64_t page);

/* What each round does once it has its bound. */
void replay_evict_down_to(struct replay *replay, uint64_t bound_bytes);

void replay_end(struct replay *replay);

#endif
