#include "shim/pager/internal.h"

#include "shim/budget/budget.h"

#include <fcntl.h>

static void enqueue(struct chunk *chunk, uint32_t bytes, enum write_progress progress)
{
    CHECK(lock_is_held(LOCK_PAGER));
    if (chunk->leaving_bytes > 0)
        return;
    chunk->leaving_bytes = bytes;
    chunk->write_progress = progress;
    chunk->next_leaving = NULL;
    struct leaving *list = progress == WRITE_PUT_OFF ? &pager.probation : &pager.backlog;
    *(list->first ? &list->last->next_leaving : &list->first) = chunk;
    list->last = chunk;
    list->bytes += bytes;
}

static uint32_t unmapped_bytes(const struct chunk *chunk)
{
    return (uint32_t)sub_u64(CHUNK_BYTES, chunk->range.bytes);
}

static uint64_t count_probation(void)
{
    uint64_t bytes = 0;
    for (const struct chunk *chunk = pager.probation.first; chunk; chunk = chunk->next_leaving)
        bytes += unmapped_bytes(chunk);
    pager.probation.bytes = bytes;
    return bytes;
}

uint64_t eviction_probation_bytes(void)
{
    pager_lock();
    const uint64_t bytes = count_probation();
    pager_unlock();
    return bytes;
}

void eviction_limit_probation(uint64_t most_bytes)
{
    pager_lock();
    uint64_t left_bytes = count_probation();
    struct chunk *next = pager.probation.first;
    pager.probation.first = NULL;
    pager.probation.bytes = 0;
    for (struct chunk *chunk; (chunk = next);) {
        const uint32_t bytes = unmapped_bytes(chunk);
        const bool is_over = left_bytes > most_bytes;
        next = chunk->next_leaving;
        left_bytes -= bytes;
        chunk->leaving_bytes = 0;
        if (bytes > 0)
            enqueue(chunk, bytes, is_over ? WRITE_NOT_STARTED : WRITE_PUT_OFF);
    }
    pager_unlock();
}

static struct page_set all_pages(void)
{
    return page_set_first((int)(CHUNK_BYTES / page_bytes()));
}

/* Called under the pager's lock, which it lets go of meanwhile. `bytes` of the pages are mapped. */
static void unmap(struct chunk *chunk, struct page_set pages, uint32_t bytes, bool is_on_probation)
{
    CHECK(lock_is_held(LOCK_PAGER_ROUND) && pool_gate_is_ours());
    pager_unlock();
    pages = own_pages_of(chunk, pages);
    for (struct page_run run = {0}; page_set_next_run(&pages, &run);)
        pages_advise(chunk_address(chunk) + run_offset(run), run_bytes(run), MADV_DONTNEED);
    record_count(COUNTER_EVICTIONS, 1);
    record_count(COUNTER_EVICTED_BYTES, bytes);
    const bool stays_cached = budget_window().keeps_page_cache;
    pager_lock();
    if (!stays_cached)
        enqueue(chunk, bytes, is_on_probation ? WRITE_PUT_OFF : WRITE_NOT_STARTED);
}

static void evict_whole(struct chunk *chunk, uint32_t bytes, bool is_on_probation)
{
    residency_remove(&pager.cache, &chunk->range, MISS_EVICTED);
    prefetch_forget(chunk);
    unmap(chunk, all_pages(), bytes, is_on_probation);
}

/* Only whole chunks under read-around do, since one touch would bring all of it back. */
static bool deserves_probation(const struct chunk *chunk)
{
    return chunk->range.bytes == CHUNK_BYTES && !chunk->range.is_cold &&
           (!chunk->region || chunk->region->read_around.is_on);
}

void evict_all_but(struct chunk *chunk, struct page_set needed)
{
    const struct page_set staying = page_set_intersection(chunk->walk.mapped, needed);
    const uint32_t bytes = (uint32_t)((size_t)page_set_count(&staying) * page_bytes());
    if (bytes == 0 || bytes > chunk->range.bytes) {
        evict_whole(chunk, (uint32_t)max_u64(chunk->range.bytes, page_bytes()), false);
        return;
    }
    /* If the program has touched pages outside the band, we don't know which. */
    const bool has_outside_pages =
        chunk->range.bytes > (size_t)page_set_count(&chunk->walk.mapped) * page_bytes();
    const struct page_set leaving =
        page_set_without(has_outside_pages ? all_pages() : chunk->walk.mapped, staying);
    const uint32_t leaving_bytes = chunk->range.bytes - bytes;
    prefetch_reset(chunk, (struct column_walk){.mapped = staying, .direction = WALK_FORWARD});
    residency_trim(&pager.cache, &chunk->range, bytes);
    if (leaving_bytes > 0)
        unmap(chunk, leaving, leaving_bytes, false);
}

static struct column_walk *walk_of(struct resident_range *range)
{
    return &chunk_of(range)->walk;
}

static bool is_in_band(void *now_ns, struct resident_range *range)
{
    return strided_walk_covers(chunk_of(range), *(const uint64_t *)now_ns);
}

static void unmap_finished(void *now_ns, struct resident_range *range, const struct page_set *pages)
{
    (void)now_ns;
    unmap(chunk_of(range), *pages, (uint32_t)((size_t)page_set_count(pages) * page_bytes()), false);
}

static void evict_victim(void *now_ns, struct resident_range *range)
{
    (void)now_ns;
    evict_whole(chunk_of(range), range->bytes, deserves_probation(chunk_of(range)));
}

bool evict_down_to(uint64_t bound_bytes)
{
    uint64_t now_ns = clock_now_ns();
    pager_lock();
    const struct evictor evictor = {.owner = &now_ns,
                                    .page_bytes = (uint32_t)page_bytes(),
                                    .has_walks = pager.prefetch.walked_chunks > 0,
                                    .walk_of = walk_of,
                                    .is_in_band = is_in_band,
                                    .unmap = unmap_finished,
                                    .evict = evict_victim};
    const bool any = victims_evict(&pager.cache, bound_bytes, &evictor);
    pager_unlock();
    return any;
}

void evict_blindly(uint64_t unfound_bytes)
{
    uint64_t chunks = 0;
    for (size_t i = 0; i < pool_count(); i++)
        chunks += pool_at(i)->used_chunks;
    const uint64_t share_bytes = min_u64(unfound_bytes / max_u64(chunks, 1) + 1, CHUNK_BYTES);
    pager_lock();
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        for (struct chunk *chunk = pool->chunks; chunk < pool->chunks + pool->used_chunks; chunk++)
            if (chunk->range.pins == 0)
                evict_whole(chunk, (uint32_t)max_u64(chunk->range.bytes, share_bytes), false);
    }
    pager_unlock();
}

void eviction_forget(struct chunk_range freed)
{
    pager_lock();
    for (struct chunk *chunk = freed.first; chunk < freed.end; chunk++) {
        residency_remove(&pager.cache, &chunk->range, MISS_FREED);
        prefetch_forget(chunk);
    }
    pager_unlock();
}

uint64_t eviction_backlog_bytes(void)
{
    return pager.backlog.bytes;
}

static int file_of(const struct pool *pool)
{
    const int fd = descriptor_get(&pool->file.cached);
    if (fd < 0 && pool->file.cached.open)
        MESSAGE_ONCE("the program closed one of our spill files. Its data is safe, but only the "
                     "kernel can now take it out of the page cache.");
    return fd;
}

/* All but what a column walk still needs: its fronts, and what was read ahead of them. */
static struct page_set pages_to_drop(const struct chunk *chunk)
{
    const struct column_walk *walk = &chunk->walk;
    if (walk->direction == WALK_NONE)
        return all_pages();
    return page_set_without(all_pages(), page_set_union(walk->mapped, walk->ahead));
}

/* It has come back since it joined the backlog. */
static bool is_in_use_again(const struct chunk *chunk)
{
    return chunk->range.pins > 0 || chunk->range.bytes == CHUNK_BYTES;
}

struct leaving_pages {
    const struct chunk *chunk;
    struct page_set pages;
};

/* Keeps the disk busy with the chunks that come next, while the first is waited for. */
static size_t list_unstarted(struct leaving_pages *unstarted)
{
    size_t count = 0;
    struct chunk *chunk = pager.backlog.first;
    for (size_t place = 0; chunk && place < CHUNKS_IN_FLIGHT;
         place++, chunk = chunk->next_leaving) {
        if (chunk->write_progress != WRITE_NOT_STARTED)
            continue;
        chunk->write_progress = WRITE_STARTED;
        if (!is_in_use_again(chunk))
            unstarted[count++] = (struct leaving_pages){chunk, pages_to_drop(chunk)};
    }
    return count;
}

static void start_writing(const struct leaving_pages *leaving)
{
    const int fd = file_of(leaving->chunk->pool);
    const uint64_t offset = chunk_offset(leaving->chunk);
    if (is_on_overlay(&leaving->chunk->pool->file)) {
        writeback_start_by_advice(fd, offset, CHUNK_BYTES);
        return;
    }
    for (struct page_run run = {0}; page_set_next_run(&leaving->pages, &run);)
        writeback_require(fd, writeback_start(fd, offset + run_offset(run), run_bytes(run)));
}

/*
 * On overlayfs only msync() waits for a write, and each call flushes the disk's cache. So the first
 * chunk of the backlog takes along the neighbours that follow it. Returns the bytes to wait for.
 */
static uint64_t claim_overlay_batch(struct chunk *first)
{
    if (!is_on_overlay(&first->pool->file))
        return 0;
    uint64_t count = 0;
    for (struct chunk *chunk = first;
         chunk == first + count && chunk->write_progress == WRITE_STARTED &&
         !is_in_use_again(chunk);
         chunk = chunk->next_leaving) {
        chunk->write_progress = WRITE_FINISHED;
        count++;
    }
    return count * CHUNK_BYTES;
}

static void write_and_drop(const struct chunk *chunk, const struct page_set *pages,
                           uint64_t overlay_bytes)
{
    const int fd = file_of(chunk->pool);
    if (overlay_bytes > 0)
        writeback_require(fd, writeback_through_mapping(chunk_address(chunk), overlay_bytes));
    for (struct page_run run = {0}; page_set_next_run(pages, &run);)
        writeback_require(
            fd, writeback_and_drop(fd, chunk_offset(chunk) + run_offset(run), run_bytes(run)));
}

bool eviction_clean(void)
{
    struct leaving_pages unstarted[CHUNKS_IN_FLIGHT];
    pager_lock();
    const size_t count = list_unstarted(unstarted);
    struct chunk *chunk = pager.backlog.first;
    if (!chunk) {
        pager_unlock();
        return false;
    }
    const uint64_t bytes = chunk->leaving_bytes;
    const bool stays = is_in_use_again(chunk);
    const struct page_set pages = pages_to_drop(chunk);
    const uint64_t overlay_bytes = claim_overlay_batch(chunk);
    pager.backlog.first = chunk->next_leaving;
    chunk->leaving_bytes = 0;
    pager_unlock();

    CHECK(!lock_is_held(LOCK_PAGER));
    for (size_t i = 0; i < count; i++)
        start_writing(&unstarted[i]);
    if (!stays)
        write_and_drop(chunk, &pages, overlay_bytes);
    pager.backlog.bytes -= bytes;
    pager.cleaned_bytes += bytes;
    return true;
}

void eviction_clean_backlog(void)
{
    const uint64_t before_bytes = pager.cleaned_bytes;
    const uint64_t bytes = pager.backlog.bytes;
    while (pager.backlog.bytes > 0 && pager.cleaned_bytes - before_bytes < bytes)
        if (!eviction_clean()) /* another thread is busy with the last of them */
            clock_sleep_ns(MILLISECOND_NS / 4);
}

/* The next run of chunks from `*index` that is neither mapped, read ahead nor on probation. */
static size_t next_gap(const struct pool *pool, size_t *index)
{
    const size_t used = pool->used_chunks;
    size_t start = *index;
    size_t end = start;
    pager_lock();
    for (; end < used; end++) {
        const struct chunk *chunk = &pool->chunks[end];
        const bool is_on_probation = chunk->leaving_bytes && chunk->write_progress == WRITE_PUT_OFF;
        if (chunk->range.bytes == 0 && !is_on_probation)
            continue;
        if (end > start)
            break;
        start = max_u64(start, end + 1 + (chunk->range.bytes > 0 ? STREAM_UNITS : 0));
    }
    pager_unlock();
    *index = start;
    return sub_u64(end, start);
}

void eviction_tidy(void)
{
    if (budget_window().keeps_page_cache)
        return;
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        for (size_t index = 0, count = 0; (count = next_gap(pool, &index)) > 0; index += count)
            (void)posix_fadvise(file_of(pool), (off_t)(index * CHUNK_BYTES),
                                (off_t)(count * CHUNK_BYTES), POSIX_FADV_DONTNEED);
    }
}

void eviction_after_fork_in_child(void)
{
    pager.probation.first = pager.backlog.first = NULL;
    pager.probation.bytes = pager.backlog.bytes = 0;
    pager.cache = (struct residency){0};
    pager.prefetch.ahead_bytes = pager.prefetch.walked_chunks = 0;
    pager.band = (struct band){0};
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        for (struct chunk *chunk = pool->chunks; chunk < pool->chunks + pool->used_chunks;
             chunk++) {
            chunk->range = (struct resident_range){0};
            chunk->walk = (struct column_walk){0};
            chunk->leaving_bytes = 0;
        }
    }
}
