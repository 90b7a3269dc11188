#include "shim/pager/prefetch.h"

#include "planner/check.h"
#include "shim/budget/budget.h"
#include "shim/os/clock.h"
#include "shim/os/pagemap.h"
#include "shim/os/pages.h"
#include "shim/pager/pager.h"

#include <fcntl.h>

#define IN_USE_NS (250 * MILLISECOND_NS)

void prefetch_consider(struct chunk *chunk)
{
    CHECK(lock_is_held(LOCK_PAGER));
    if (!chunk->region || chunk->region->read_around.is_on || chunk->awaits_prefetch ||
        pager.prefetch.added - pager.prefetch.served == PREFETCH_QUEUE_LENGTH)
        return;
    chunk->awaits_prefetch = true;
    pager.prefetch.chunks[pager.prefetch.added % PREFETCH_QUEUE_LENGTH] = chunk;
    pager.prefetch.added++;
}

bool prefetch_has_work(void)
{
    return pager.prefetch.added != pager.prefetch.served;
}

static struct page_runs runs_in(const struct chunk *chunk)
{
    unsigned char present[PAGEMAP_MOST_PAGES];
    const size_t pages = CHUNK_BYTES / page_bytes();
    if (!pagemap_read(&pager.reader_pagemap, chunk_address(chunk), pages, present))
        return (struct page_runs){.count = 0};
    return page_runs_of(present, (int)pages);
}

static bool fetch(const struct chunk *chunk, const struct column_walk *walk, uint64_t region_chunks)
{
    const struct page_runs *columns = &walk->columns;
    if (columns->count == 0)
        return false;
    const uint64_t bytes = column_walk_ahead_bytes(region_chunks * (uint64_t)columns->count,
                                                   budget_window().spill_bytes, page_bytes());
    const int fd = descriptor_get(&chunk->pool->file.cached);
    for (int i = 0; i < columns->count && bytes > 0; i++) {
        const uint64_t end = chunk_offset(chunk) + (uint64_t)columns->ends[i] * page_bytes();
        const uint64_t start = walk->was_evicted ? sub_u64(end, bytes) : end;
        (void)posix_fadvise(fd, (off_t)start, (off_t)(end + bytes - start), POSIX_FADV_WILLNEED);
    }
    return bytes > 0;
}

bool prefetch_next(void)
{
    if (!prefetch_has_work())
        return false;
    pager_lock();
    struct chunk *chunk = pager.prefetch.chunks[pager.prefetch.served++ % PREFETCH_QUEUE_LENGTH];
    const struct chunk *region = chunk->region;
    const uint64_t region_chunks =
        region && !region->read_around.is_on ? region->read_around.chunks : 0;
    const bool in_use = clock_now_ns() < chunk->growth.last_ns + IN_USE_NS;
    chunk->awaits_prefetch = false;
    pager_unlock();
    if (region_chunks == 0 || !in_use)
        return false;

    const struct page_runs runs = runs_in(chunk);
    const struct column_walk walk = column_walk_follow(&chunk->column_ends, &runs);
    return fetch(chunk, &walk, region_chunks);
}

void prefetch_after_fork_in_child(void)
{
    for (; prefetch_has_work(); pager.prefetch.served++)
        pager.prefetch.chunks[pager.prefetch.served % PREFETCH_QUEUE_LENGTH]->awaits_prefetch =
            false;
    pagemap_close(&pager.reader_pagemap);
}
