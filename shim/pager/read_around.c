#include "shim/pager/read_around.h"

#include "shim/budget/budget.h"
#include "shim/budget/spilled.h"
#include "shim/os/clock.h"
#include "shim/os/pages.h"
#include "shim/pager/eviction.h"
#include "shim/pager/prefetch.h"
#include "shim/record/record.h"

/* Growth with no longer pause than this is one visit to a chunk. */
#define BURST_PAUSE_NS (20 * MILLISECOND_NS)
/* A chunk that grew this recently is in use. */
#define RECENT_NS (250 * MILLISECOND_NS)
/* A run this long is a pass in order, as a visit that takes DENSE_BYTES is. */
#define LONG_RUN_BYTES (32 * KIB)
#define MANY_RUNS 4
/* Read-around stays off this long at least, and this long after any sign of scattered access. */
#define SHORTEST_PROBE_NS (3 * MILLISECOND_NS)
#define SCATTER_MEMORY_NS (60 * MILLISECOND_NS)
#define LONGEST_PROBE_GAP_BYTES (2 * GIB)
#define MOST_PATIENCE 2
#define LEAST_BRAKING_BYTES (16 * MIB)

void pattern_restore(const struct chunk *region)
{
    char *start = chunk_address(region);
    const size_t bytes = region->pattern.chunks * CHUNK_BYTES;
    const bool read_around = region->pattern.read_around;
    pages_advise(start, bytes, read_around ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    pages_advise(start, bytes, read_around ? MADV_NORMAL : MADV_RANDOM);
}

static void set_read_around(struct chunk *region, bool read_around)
{
    if (region->pattern.read_around == read_around)
        return;
    region->pattern.read_around = read_around;
    region->pattern.arrived_bytes = 0;
    pattern_restore(region);
}

void pattern_begin(struct chunk_range region)
{
    /* Where all fits, nothing can thrash. Elsewhere, start with the choice that can't do harm. */
    const bool roomy = spilled_total_bytes() <= budget_window().spill_bytes;
    pthread_mutex_lock(&paging.lock);
    if (!region.first->region)
        region.first->pattern = (struct pattern){.read_around = roomy};
    region.first->pattern.chunks = (uint32_t)(region.end - region.first);
    for (struct chunk *chunk = region.first; chunk < region.end; chunk++)
        chunk->region = region.first;
    pattern_restore(region.first);
    pthread_mutex_unlock(&paging.lock);
}

void pattern_end(struct chunk_range region)
{
    pthread_mutex_lock(&paging.lock);
    for (struct chunk *chunk = region.first; chunk < region.end; chunk++) {
        chunk->region = NULL;
        chunk->grown_ns = 0;
    }
    pthread_mutex_unlock(&paging.lock);
}

void pattern_expect_pass(struct chunk *chunk)
{
    if (chunk->region)
        set_read_around(chunk->region, true);
}

/* Whether read-around could keep every part that is in use, and the chunk ahead of each. */
static bool has_few_streams(const struct chunk *region, uint64_t now_ns)
{
    uint64_t streams = 0;
    for (const struct chunk *chunk = region; chunk < region + region->pattern.chunks; chunk++)
        streams += chunk->grown_ns + RECENT_NS > now_ns && chunk->range.bytes < CHUNK_BYTES &&
                   chunk->grown_ns > 0;
    return streams <= max_u64(2, budget_window().spill_bytes / (4 * CHUNK_BYTES));
}

static void watch_for_pass(struct chunk *chunk, struct growth growth)
{
    struct pattern *pattern = &chunk->region->pattern;
    const bool same_visit = chunk->grown_ns + BURST_PAUSE_NS > growth.now_ns;
    chunk->burst_bytes = growth.grown_bytes + (same_visit ? chunk->burst_bytes : 0);
    chunk->grown_ns = growth.now_ns;
    const bool first_visit = chunk->burst_bytes >= chunk->range.bytes;
    const bool long_runs = chunk->range.bytes / growth.runs >= LONG_RUN_BYTES;
    const bool dense = chunk->burst_bytes >= DENSE_BYTES;
    if (growth.runs >= MANY_RUNS && !(first_visit && (long_runs || dense))) {
        pattern->settled_ns = growth.now_ns + SCATTER_MEMORY_NS;
        pattern->patience = 0;
    }
    /* A chunk that came all at once was still cached in one piece, which says nothing. */
    if (growth.grown_bytes < CHUNK_BYTES && growth.now_ns >= pattern->settled_ns &&
        (dense || (first_visit && long_runs)) && has_few_streams(chunk->region, growth.now_ns))
        set_read_around(chunk->region, true);
}

static bool probe_is_due(struct pattern *pattern, uint64_t grown_bytes)
{
    const uint64_t pass_bytes = min_u64(pattern->chunks * CHUNK_BYTES, LONGEST_PROBE_GAP_BYTES);
    pattern->arrived_bytes += grown_bytes;
    return pattern->arrived_bytes > (pass_bytes + pass_bytes / 4) << pattern->patience;
}

bool pattern_observe(struct chunk *chunk, struct growth growth)
{
    struct chunk *region = chunk->region;
    if (!region)
        return false;
    /* Page faults are the only brake on a writer that outruns the disk, and small pages take more.
     */
    if (eviction_backlog_bytes() >
        max_u64(budget_window().spill_bytes / 8 * 5, LEAST_BRAKING_BYTES)) {
        region->pattern.settled_ns = growth.now_ns + SHORTEST_PROBE_NS;
        set_read_around(region, false);
        return false;
    }
    if (!region->pattern.read_around) {
        watch_for_pass(chunk, growth);
        if (chunk->range.bytes < CHUNK_BYTES)
            prefetch_consider(chunk);
        return false;
    }
    const struct window window = budget_window();
    if (window.keeps_page_cache || spilled_total_bytes() <= window.spill_bytes ||
        !probe_is_due(&region->pattern, growth.grown_bytes))
        return false;
    region->pattern.patience += region->pattern.patience < MOST_PATIENCE;
    region->pattern.settled_ns = growth.now_ns + SHORTEST_PROBE_NS;
    set_read_around(region, false);
    record_count(COUNTER_THRASH_SWITCHES, 1);
    return true;
}
