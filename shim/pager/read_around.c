#include "shim/pager/internal.h"

#include "shim/budget/budget.h"

void read_around_restore(const struct chunk *region)
{
    char *start = chunk_address(region);
    const size_t bytes = region->read_around.chunks * CHUNK_BYTES;
    const bool read_around = region->read_around.is_on;
    own_pages_advise(region->pool, start, bytes, read_around ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    own_pages_advise(region->pool, start, bytes, read_around ? MADV_NORMAL : MADV_RANDOM);
}

static void set_read_around(struct chunk *region, bool on)
{
    CHECK(lock_is_held(LOCK_PAGER));
    if (read_around_switch(&region->read_around, on))
        read_around_restore(region);
}

void read_around_begin(struct chunk_range region)
{
    /* Where all fits, nothing can thrash. Elsewhere, start with the choice that can't do harm. */
    const bool roomy = spilled_total_bytes() <= budget_window().spill_bytes;
    pager_lock();
    if (!region.first->region)
        region.first->read_around = (struct read_around){.is_on = roomy};
    region.first->read_around.chunks = (uint32_t)(region.end - region.first);
    for (struct chunk *chunk = region.first; chunk < region.end; chunk++)
        chunk->region = region.first;
    read_around_restore(region.first);
    pager_unlock();
}

void read_around_end(struct chunk_range region)
{
    pager_lock();
    for (struct chunk *chunk = region.first; chunk < region.end; chunk++) {
        chunk->region = NULL;
        chunk->growth.last_ns = 0;
    }
    pager_unlock();
}

void read_around_expect_pass(struct chunk *chunk)
{
    if (chunk->region && read_around_is_harmless(&chunk->region->read_around, clock_now_ns()))
        set_read_around(chunk->region, true);
}

void read_around_expect_walk(struct chunk *chunk)
{
    if (chunk->region)
        set_read_around(chunk->region, false);
}

static uint64_t chunks_in_use(const struct chunk *region, uint64_t now_ns)
{
    uint64_t count = 0;
    for (const struct chunk *chunk = region; chunk < region + region->read_around.chunks; chunk++)
        count += chunk_is_in_use(&chunk->growth, chunk->range.bytes, now_ns);
    return count;
}

void read_around_observe(struct chunk *chunk, uint32_t grown_bytes, const struct page_set *mapped)
{
    struct chunk *region = chunk->region;
    if (!region)
        return;
    const struct page_set faulted = column_walk_faulted(&chunk->walk, mapped);
    const struct arrival arrival = {.grown_bytes = grown_bytes,
                                    .faulted_bytes =
                                        (uint32_t)((size_t)page_set_count(&faulted) * page_bytes()),
                                    .resident_bytes = chunk->range.bytes,
                                    .runs = (uint32_t)page_set_count_runs(mapped),
                                    .now_ns = clock_now_ns(),
                                    .spilled_bytes = spilled_total_bytes(),
                                    .backlog_bytes = eviction_backlog_bytes(),
                                    .window = budget_window()};
    switch (read_around_judge(&region->read_around, &chunk->growth, &arrival)) {
    case READ_AROUND_STAYS_ON:
    case READ_AROUND_STAYS_OFF:
        break;
    case READ_AROUND_BRAKES:
        set_read_around(region, false);
        break;
    case READ_AROUND_PROBES:
        set_read_around(region, false);
        record_count(COUNTER_THRASH_SWITCHES, 1);
        break;
    case READ_AROUND_SEES_PASS:
        set_read_around(
            region, read_around_has_room(chunks_in_use(region, arrival.now_ns), &arrival.window));
        break;
    }
}
