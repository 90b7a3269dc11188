#include "planner/pools/pools.h"

#define SMALLEST_PAGE_BYTES (CHUNK_BYTES / CHUNK_MOST_PAGES)

/*
 * Tells a pass from scattered touches. A walk along rows of about two pages takes every other page.
 * If those fit the window, they stay for hundreds of walks, whereas whole chunks would be read
 * again for each.
 */
static enum burst_kind kind_of(const struct read_around *region, uint32_t burst_bytes,
                               const struct arrival *arrival)
{
    const uint32_t runs = arrival->runs;
    const bool is_scattered =
        runs >= PATTERN_RUNS && burst_bytes < runs * SMALLEST_PAGE_BYTES * (STRIP_PAGES - 1);
    const bool would_stay = (uint64_t)burst_bytes * region->chunks <= arrival->window.spill_bytes;
    /* Pages that read-around left in the page cache are mapped in whole groups, like strips. */
    if (burst_bytes < DENSE_BYTES && burst_bytes % FAULT_AROUND_BYTES == 0 &&
        burst_bytes <= runs * (2 * FAULT_AROUND_BYTES))
        return BURST_UNCLEAR;
    if ((burst_bytes >= DENSE_BYTES && !(is_scattered && would_stay)) ||
        (burst_bytes >= PASS_BYTES && burst_bytes >= runs * SMALLEST_PAGE_BYTES * STRIP_PAGES))
        return BURST_PASS;
    return is_scattered ? BURST_SCATTERED : BURST_UNCLEAR;
}

static bool looks_like_pass(struct read_around *region, struct chunk_growth *chunk,
                            const struct arrival *arrival)
{
    /* A chunk that came all at once was still cached in one piece, which says nothing. */
    if (arrival->grown_bytes == CHUNK_BYTES)
        return false;
    const uint64_t pause_ns = arrival->now_ns - chunk->last_ns;
    const bool same_burst = pause_ns < BURST_PAUSE_NS;
    /* Strips that are read side by side begin as scattered pages, so only a burst's end counts. */
    if (!same_burst && pause_ns < RECENT_NS && chunk->burst == BURST_SCATTERED) {
        region->off_until_ns = arrival->now_ns + MOMENT_NS;
        region->back_off = 0;
    }
    chunk->burst_bytes = (uint32_t)min_u64(
        arrival->faulted_bytes + (same_burst ? chunk->burst_bytes : 0), arrival->resident_bytes);
    chunk->burst = kind_of(region, chunk->burst_bytes, arrival);
    chunk->last_ns = arrival->now_ns;
    region->last_sparse_ns = chunk->burst == BURST_PASS ? 0 : arrival->now_ns;
    return chunk->burst == BURST_PASS && arrival->now_ns >= region->off_until_ns;
}

/* A probe is due after a little more than one pass over the region. */
static bool probe_is_due(struct read_around *region, uint64_t grown_bytes)
{
    const uint64_t pass_bytes = min_u64(region->chunks * CHUNK_BYTES, VAST_BYTES);
    region->arrived_bytes += grown_bytes;
    return region->arrived_bytes > (pass_bytes + pass_bytes / 4) << region->back_off;
}

static bool has_too_many_open(struct read_around *region, const struct arrival *arrival)
{
    const uint32_t before_bytes = arrival->resident_bytes - arrival->grown_bytes;
    const bool was_open = before_bytes > 0 && before_bytes < DENSE_BYTES;
    const bool is_open = arrival->resident_bytes < DENSE_BYTES;
    region->open_chunks = (uint32_t)sub_u64(region->open_chunks + is_open, was_open);
    return !read_around_has_room(region->open_chunks, &arrival->window);
}

enum read_around_verdict read_around_judge(struct read_around *region, struct chunk_growth *chunk,
                                           const struct arrival *arrival)
{
    const struct window *window = &arrival->window;
    /* Page faults are the only brake on a writer that outruns the disk. Small pages take more. */
    if (arrival->backlog_bytes > max_u64(window->spill_bytes / 8 * 5, POOL_MARGIN_BYTES / 2)) {
        region->off_until_ns = arrival->now_ns + REACTION_MS * MILLISECOND_NS;
        return READ_AROUND_BRAKES;
    }
    if (!region->is_on)
        return looks_like_pass(region, chunk, arrival) ? READ_AROUND_SEES_PASS
                                                       : READ_AROUND_STAYS_OFF;
    if (window->keeps_page_cache || arrival->spilled_bytes <= window->spill_bytes)
        return READ_AROUND_STAYS_ON;
    if (!has_too_many_open(region, arrival) && !probe_is_due(region, arrival->grown_bytes))
        return READ_AROUND_STAYS_ON;
    region->back_off += region->back_off < MOST_BACK_OFF;
    region->off_until_ns = arrival->now_ns + REACTION_MS * MILLISECOND_NS;
    return READ_AROUND_PROBES;
}

bool read_around_is_harmless(const struct read_around *region, uint64_t now_ns)
{
    return region->is_on || region->last_sparse_ns == 0 ||
           region->last_sparse_ns + RECENT_NS < now_ns;
}

bool read_around_switch(struct read_around *region, bool on)
{
    if (region->is_on == on)
        return false;
    region->is_on = on;
    region->arrived_bytes = region->open_chunks = 0;
    return true;
}

bool chunk_is_in_use(const struct chunk_growth *chunk, uint32_t resident_bytes, uint64_t now_ns)
{
    /* A pass does not come back for more. */
    const uint64_t life_ns = chunk->burst == BURST_PASS ? BURST_PAUSE_NS : RECENT_NS;
    return chunk->last_ns > 0 && chunk->last_ns + life_ns > now_ns && resident_bytes > 0 &&
           resident_bytes < CHUNK_BYTES;
}

bool read_around_has_room(uint64_t chunks_in_use, const struct window *window)
{
    return chunks_in_use <= max_u64(2, window->spill_bytes / (4 * CHUNK_BYTES));
}
