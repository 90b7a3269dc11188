#include "shim/pager/internal.h"

#include "shim/budget/budget.h"

#include <string.h>

static struct page_set look_at(const struct chunk *chunk)
{
    unsigned char present[PAGEMAP_MOST_PAGES];
    const size_t pages = CHUNK_BYTES / page_bytes();
    /* mincore() also counts pages that are cached but not mapped, so it is only second best. */
    if (!pagemap_read(&pager.scan.pagemap, chunk_address(chunk), pages, present)) {
        budget_distrust_page_cache();
        if (mincore(chunk_address(chunk), CHUNK_BYTES, present) != 0)
            memset(present, 1, pages);
    }
    return own_pages_of(chunk, page_set_of(present, (int)pages));
}

/* Under the pager's lock. True if the chunk grew. */
static bool note_pages(struct chunk *chunk, const struct page_set *mapped)
{
    const uint32_t before_bytes = chunk->range.bytes;
    const uint32_t bytes = (uint32_t)((size_t)page_set_count(mapped) * page_bytes());
    residency_observe(&pager.cache, &chunk->range, bytes);
    if (bytes == 0)
        prefetch_forget(chunk);
    if (bytes <= before_bytes)
        return false;
    if (strided_walk_covers(chunk, clock_now_ns()))
        return true;
    read_around_observe(chunk, bytes - before_bytes, mapped);
    prefetch_observe(chunk, mapped);
    return true;
}

/* Brings one chunk's entry up to date. True if it grew. */
static bool update(struct chunk *chunk, bool even_if_full)
{
    pager_lock();
    const bool settled =
        chunk->range.pins > 0 || (chunk->range.bytes == CHUNK_BYTES && !even_if_full);
    pager_unlock();
    if (settled)
        return false;

    const struct page_set mapped = look_at(chunk);
    pager_lock();
    const bool grew = chunk->range.pins == 0 && note_pages(chunk, &mapped);
    pager_unlock();
    return grew;
}

/* Walks from a frontier in one direction, for as long as chunks have grown. */
static struct chunk *advance(struct chunk *frontier, ptrdiff_t step)
{
    const struct pool *pool = frontier->pool;
    for (size_t index = (size_t)(frontier - pool->chunks + step);
         index < pool->used_chunks && update(&pool->chunks[index], false); index += (size_t)step)
        frontier = &pool->chunks[index];
    return frontier;
}

static void follow_frontiers(void)
{
    for (size_t i = 0; i < SCAN_FRONTIERS; i++) {
        if (!pager.scan.frontiers[i])
            continue;
        update(pager.scan.frontiers[i], false);
        struct chunk *ahead = advance(pager.scan.frontiers[i], 1);
        pager.scan.frontiers[i] = ahead != pager.scan.frontiers[i] ? ahead : advance(ahead, -1);
    }
}

static void count_yield(const struct chunk *chunk, bool grew)
{
    pager_lock();
    const bool is_partial = chunk->range.bytes > 0 && chunk->range.bytes < CHUNK_BYTES;
    pager_unlock();
    pager.scan.last_full_scan.partial_chunks += is_partial;
    pager.scan.last_full_scan.growing_chunks += is_partial && grew;
}

static void scan_all(bool even_if_full)
{
    pager.scan.last_full_scan = (struct scan_yield){0};
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        bool in_run = false;
        for (size_t index = 0; index < pool->used_chunks; index++) {
            const bool grew = update(&pool->chunks[index], even_if_full);
            if (grew && !in_run)
                pager.scan.next_frontier = (pager.scan.next_frontier + 1) % SCAN_FRONTIERS;
            if (grew)
                pager.scan.frontiers[pager.scan.next_frontier] = &pool->chunks[index];
            count_yield(&pool->chunks[index], grew);
            in_run = grew;
        }
    }
}

static struct residency listed(void)
{
    pager_lock();
    const struct residency cache = pager.cache;
    pager_unlock();
    return cache;
}

/* The mapped files in RSS, less what the list and the last full scan account for. */
static int64_t surplus_bytes(const struct resident *resident)
{
    return (int64_t)resident->file_bytes - (int64_t)budget_other_file_bytes() -
           (int64_t)listed().retained_bytes;
}

static void follow_if_due(const struct resident *resident)
{
    const int64_t surplus = surplus_bytes(resident);
    if (surplus < (int64_t)SCAN_NOISE_BYTES / 8 ||
        (surplus < (int64_t)SCAN_NOISE_BYTES &&
         resident->file_bytes == pager.scan.fruitless_file_bytes))
        return;
    follow_frontiers();
    pager.scan.fruitless_file_bytes = surplus_bytes(resident) == surplus ? resident->file_bytes : 0;
}

static void scan_all_if_due(bool thorough, struct resident *resident, bool rss_known)
{
    const int64_t surplus = rss_known ? surplus_bytes(resident) : -(int64_t)CHUNK_BYTES;
    const bool shrunk = surplus <= -(int64_t)CHUNK_BYTES; /* the kernel evicts too */
    const uint64_t start_ns = clock_now_ns();
    const uint64_t least_bytes = scan_least_for_full_scan(
        &pager.scan.last_full_scan, spilled_total_bytes(), budget_window().margin_bytes);
    if ((surplus < (int64_t)least_bytes && !shrunk) ||
        (start_ns < pager.scan.next_full_scan_ns && !thorough))
        return;
    scan_all(shrunk);
    const uint64_t end_ns = clock_now_ns();
    pager.scan.next_full_scan_ns = end_ns + REST_PER_SEARCH * (end_ns - start_ns);
    /* Whatever a full scan can't find belongs to the program's libraries and other mapped files. */
    const uint64_t file_bytes_before = resident->file_bytes;
    if (pagemap_read_totals(&pager.scan.pagemap, resident))
        budget_set_other_file_bytes(
            sub_u64(min_u64(file_bytes_before, resident->file_bytes), listed().retained_bytes));
}

static void note_emptied(const struct resident *resident)
{
    pager.scan.emptied_rss_bytes =
        sub_u64(resident->total_bytes, listed().retained_bytes + budget_window().workspace_bytes);
}

void resident_scan_note_emptied(void)
{
    struct resident resident = {0};
    if (pagemap_read_totals(&pager.scan.pagemap, &resident))
        note_emptied(&resident);
}

/*
 * gVisor gives only the total of RSS. It has no pagemap, and its mincore() calls every page
 * resident. So whatever RSS has gained since the pools were last emptied is taken to be spilled.
 */
static struct rss_parts scan_blindly(const struct resident *resident)
{
    if (budget_other_file_bytes() == UNBOUNDED) {
        budget_set_other_file_bytes(0);
        note_emptied(resident);
    }
    const uint64_t spill_bytes = sub_u64(
        resident->total_bytes, pager.scan.emptied_rss_bytes + budget_window().workspace_bytes);
    const struct residency cache = listed();
    record_gauge(GAUGE_SPILL_RESIDENT_BYTES, spill_bytes);
    return (struct rss_parts){.other_bytes = resident->total_bytes - spill_bytes,
                              .spill_bytes = spill_bytes,
                              .pinned_bytes = min_u64(spill_bytes, cache.pinned_bytes),
                              .unfound_bytes = sub_u64(spill_bytes, cache.retained_bytes),
                              .is_blind = true};
}

struct rss_parts resident_scan(bool thorough)
{
    CHECK(lock_is_held(LOCK_PAGER_ROUND));
    struct resident resident = {0};
    const bool rss_known = pagemap_read_totals(&pager.scan.pagemap, &resident);
    if (rss_known && resident.file_bytes == 0) /* not even the code that is running */
        return scan_blindly(&resident);
    if (rss_known && budget_other_file_bytes() == UNBOUNDED)
        budget_set_other_file_bytes(sub_u64(resident.file_bytes, listed().retained_bytes));
    if (rss_known && scan_follows_frontiers(&pager.scan.last_full_scan))
        follow_if_due(&resident);
    scan_all_if_due(thorough, &resident, rss_known);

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
    pagemap_close(&pager.scan.pagemap);
    memset(pager.scan.frontiers, 0, sizeof pager.scan.frontiers);
}
