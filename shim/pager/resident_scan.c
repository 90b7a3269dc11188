#include "shim/pager/resident_scan.h"

#include "shim/budget/budget.h"
#include "shim/budget/spilled.h"
#include "shim/os/clock.h"
#include "shim/os/pagemap.h"
#include "shim/os/pages.h"
#include "shim/pager/eviction.h"
#include "shim/pager/read_around.h"
#include "shim/record/record.h"

#include <string.h>

enum { FRONTIERS = 8, REST_PER_SWEEP = 4 };

/* RSS is not exact, so a smaller difference from the list means nothing. */
#define NOISE_BYTES (256 * KIB)
/* Looking at a chunk takes about as long as the program does to fault in this much. */
#define SWEEP_BYTES_PER_CHUNK KIB

static struct pagemap pagemap;
static struct chunk *frontiers[FRONTIERS]; /* where the latest arrivals were */
static size_t next_frontier;
static uint64_t next_sweep_ns;
static uint64_t fruitless_file_bytes; /* in RSS when the frontiers last had nothing new; or 0 */

struct mapped_pages {
    uint32_t bytes;
    uint32_t runs;
};

static struct mapped_pages look_at(const struct chunk *chunk)
{
    unsigned char present[PAGEMAP_MOST_PAGES];
    const uint32_t page = (uint32_t)page_bytes();
    const size_t pages = CHUNK_BYTES / page;
    /* mincore() also counts pages that are cached but not mapped, so it is only second best. */
    if (!pagemap_read(&pagemap, chunk_address(chunk), pages, present)) {
        budget_distrust_page_cache();
        if (mincore(chunk_address(chunk), CHUNK_BYTES, present) != 0)
            memset(present, 1, pages);
    }
    struct mapped_pages mapped_pages = {0};
    for (size_t i = 0; i < pages; i++) {
        mapped_pages.bytes += (present[i] & 1U) * page;
        mapped_pages.runs += (present[i] & 1U) && (i == 0 || !(present[i - 1] & 1U));
    }
    return mapped_pages;
}

/* Brings one chunk's entry up to date. True if it grew. */
static bool probe(struct chunk *chunk, bool even_if_full)
{
    pthread_mutex_lock(&paging.lock);
    const bool settled =
        chunk->range.pins > 0 || (chunk->range.bytes == CHUNK_BYTES && !even_if_full);
    pthread_mutex_unlock(&paging.lock);
    if (settled)
        return false;

    const struct mapped_pages mapped_pages = look_at(chunk);
    pthread_mutex_lock(&paging.lock);
    const struct growth growth = {.grown_bytes =
                                      (uint32_t)sub_u64(mapped_pages.bytes, chunk->range.bytes),
                                  .runs = mapped_pages.runs,
                                  .now_ns = clock_now_ns()};
    residency_observe(&paging.cache, &chunk->range, mapped_pages.bytes);
    struct chunk *thrashing =
        growth.grown_bytes > 0 && pattern_observe(chunk, growth) ? chunk->region : NULL;
    pthread_mutex_unlock(&paging.lock);
    if (thrashing)
        evict_region(thrashing);
    return growth.grown_bytes > 0;
}

/* Walks from a frontier in one direction, for as long as chunks have grown. */
static struct chunk *advance(struct chunk *frontier, ptrdiff_t step)
{
    const struct pool *pool = frontier->pool;
    for (size_t index = (size_t)(frontier - pool->chunks + step);
         index < pool->used_chunks && probe(&pool->chunks[index], false); index += (size_t)step)
        frontier = &pool->chunks[index];
    return frontier;
}

static void follow_frontiers(void)
{
    for (size_t i = 0; i < FRONTIERS; i++) {
        if (!frontiers[i])
            continue;
        probe(frontiers[i], false);
        struct chunk *ahead = advance(frontiers[i], 1);
        frontiers[i] = ahead != frontiers[i] ? ahead : advance(ahead, -1);
    }
}

static void sweep(bool even_if_full)
{
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        bool in_run = false;
        for (size_t index = 0; index < pool->used_chunks; index++) {
            const bool grew = probe(&pool->chunks[index], even_if_full);
            if (grew && !in_run)
                next_frontier = (next_frontier + 1) % FRONTIERS;
            if (grew)
                frontiers[next_frontier] = &pool->chunks[index];
            in_run = grew;
        }
    }
}

static struct residency listed(void)
{
    pthread_mutex_lock(&paging.lock);
    const struct residency cache = paging.cache;
    pthread_mutex_unlock(&paging.lock);
    return cache;
}

/* The mapped files in RSS, less what the list and the last sweep account for. */
static int64_t surplus_bytes(const struct resident *resident)
{
    return (int64_t)resident->file_bytes - (int64_t)budget_other_file_bytes() -
           (int64_t)listed().retained_bytes;
}

static void follow_if_due(const struct resident *resident)
{
    const int64_t surplus = surplus_bytes(resident);
    if (surplus < (int64_t)NOISE_BYTES / 8 ||
        (surplus < (int64_t)NOISE_BYTES && resident->file_bytes == fruitless_file_bytes))
        return;
    follow_frontiers();
    fruitless_file_bytes = surplus_bytes(resident) == surplus ? resident->file_bytes : 0;
}

/* A sweep looks at every chunk, so over a large pool it waits until there is enough to find. */
static int64_t least_to_sweep_for(void)
{
    const uint64_t bytes = spilled_total_bytes() / CHUNK_BYTES * SWEEP_BYTES_PER_CHUNK;
    return (int64_t)max_u64(NOISE_BYTES, min_u64(bytes, budget_window().margin_bytes / 4));
}

static void sweep_if_due(bool thorough, struct resident *resident, bool rss_known)
{
    const int64_t surplus = rss_known ? surplus_bytes(resident) : -(int64_t)CHUNK_BYTES;
    const bool shrunk = surplus <= -(int64_t)CHUNK_BYTES; /* the kernel evicts too */
    const uint64_t start_ns = clock_now_ns();
    if ((surplus < least_to_sweep_for() && !shrunk) || (start_ns < next_sweep_ns && !thorough))
        return;
    sweep(shrunk);
    const uint64_t end_ns = clock_now_ns();
    next_sweep_ns = end_ns + REST_PER_SWEEP * (end_ns - start_ns);
    /* Whatever a sweep can't find belongs to the program's libraries and other mapped files. */
    const uint64_t file_bytes_before = resident->file_bytes;
    if (pagemap_read_totals(&pagemap, resident))
        budget_set_other_file_bytes(
            sub_u64(min_u64(file_bytes_before, resident->file_bytes), listed().retained_bytes));
}

struct rss_parts resident_scan(bool thorough)
{
    struct resident resident = {0};
    const bool rss_known = pagemap_read_totals(&pagemap, &resident);
    if (rss_known && budget_other_file_bytes() == UNBOUNDED)
        budget_set_other_file_bytes(sub_u64(resident.file_bytes, listed().retained_bytes));
    if (rss_known)
        follow_if_due(&resident);
    sweep_if_due(thorough, &resident, rss_known);

    const struct residency cache = listed();
    const uint64_t spill_bytes =
        rss_known ? sub_u64(resident.file_bytes, budget_other_file_bytes()) : cache.retained_bytes;
    record_gauge(GAUGE_SPILL_RESIDENT_BYTES, spill_bytes);
    record_gauge(GAUGE_CACHE_ENTRIES, cache.entries);
    const struct window window = budget_window();
    return (struct rss_parts){
        .other_bytes = rss_known
                           ? resident.total_bytes - spill_bytes
                           : window.ceiling_bytes - window.spill_bytes + window.workspace_bytes,
        .spill_bytes = spill_bytes,
        .pinned_bytes = min_u64(spill_bytes, cache.pinned_bytes),
        .unfound_bytes = sub_u64(spill_bytes, cache.retained_bytes),
    };
}

void resident_scan_after_fork_in_child(void)
{
    pagemap_close(&pagemap);
    memset(frontiers, 0, sizeof frontiers);
}
