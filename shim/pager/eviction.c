#include "shim/pager/eviction.h"

#include "planner/check.h"
#include "shim/budget/budget.h"
#include "shim/os/clock.h"
#include "shim/os/message.h"
#include "shim/os/pages.h"
#include "shim/pager/pager.h"
#include "shim/pager/prefetch.h"
#include "shim/record/record.h"
#include "shim/spill/writeback.h"

#include <fcntl.h>

enum { CHUNKS_IN_FLIGHT = 12, CHUNKS_READ_AHEAD = 4 };

static void enqueue(struct chunk *chunk, uint32_t bytes)
{
    CHECK(lock_is_held(LOCK_PAGER));
    if (chunk->leaving_bytes > 0)
        return;
    chunk->leaving_bytes = bytes;
    chunk->next_leaving = NULL;
    chunk->being_written = false;
    *(pager.backlog.first ? &pager.backlog.last->next_leaving : &pager.backlog.first) = chunk;
    pager.backlog.last = chunk;
    pager.backlog.bytes += bytes;
}

/* Called under the pager's lock, which it lets go of meanwhile. */
static void unmap(struct chunk *chunk)
{
    const uint32_t bytes = chunk->range.bytes;
    residency_remove(&pager.cache, &chunk->range, MISS_EVICTED);
    pager_unlock();
    pages_advise(chunk_address(chunk), CHUNK_BYTES, MADV_DONTNEED);
    record_count(COUNTER_EVICTIONS, 1);
    record_count(COUNTER_EVICTED_BYTES, bytes);
    const bool stays_cached = budget_window().keeps_page_cache;
    pager_lock();
    if (!stays_cached)
        enqueue(chunk, bytes);
}

bool evict_down_to(uint64_t bound_bytes)
{
    bool any = false;
    pager_lock();
    for (struct resident_range *range; (range = residency_victim(&pager.cache, bound_bytes));) {
        unmap(chunk_of(range));
        any = true;
    }
    pager_unlock();
    return any;
}

void evict_region(struct chunk *region)
{
    pager_lock();
    const struct chunk *end = region + region->read_around.chunks;
    for (struct chunk *chunk = region; chunk < end; chunk++)
        if (chunk->range.bytes > 0 && chunk->range.pins == 0)
            unmap(chunk);
    pager_unlock();
}

void eviction_forget(struct chunk_range freed)
{
    pager_lock();
    for (struct chunk *chunk = freed.first; chunk < freed.end; chunk++)
        residency_remove(&pager.cache, &chunk->range, MISS_FREED);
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

/* Keeps the disk busy with the chunks that come next, while the first is waited for. */
static size_t list_unstarted(struct chunk **unstarted)
{
    size_t count = 0;
    struct chunk *chunk = pager.backlog.first;
    for (size_t place = 0; chunk && place < CHUNKS_IN_FLIGHT;
         place++, chunk = chunk->next_leaving) {
        if (!chunk->being_written && chunk->range.pins == 0)
            unstarted[count++] = chunk;
        chunk->being_written = true;
    }
    return count;
}

bool eviction_clean(void)
{
    struct chunk *unstarted[CHUNKS_IN_FLIGHT];
    pager_lock();
    const size_t count = list_unstarted(unstarted);
    struct chunk *chunk = pager.backlog.first;
    const uint64_t bytes = chunk ? chunk->leaving_bytes : 0;
    const bool pinned = chunk && chunk->range.pins > 0;
    if (chunk) {
        pager.backlog.first = chunk->next_leaving;
        chunk->leaving_bytes = 0;
    }
    pager_unlock();
    if (!chunk)
        return false;

    CHECK(!lock_is_held(LOCK_PAGER));
    for (size_t i = 0; i < count; i++) {
        const int fd = file_of(unstarted[i]->pool);
        writeback_require(fd, writeback_start(fd, chunk_offset(unstarted[i]), CHUNK_BYTES));
    }
    if (!pinned) {
        const int fd = file_of(chunk->pool);
        writeback_require(fd, writeback_and_drop(fd, chunk_offset(chunk), CHUNK_BYTES));
    }
    pager.backlog.bytes -= bytes;
    pager.backlog.cleaned_bytes += bytes;
    pager_lock();
    prefetch_consider(chunk);
    pager_unlock();
    return true;
}

void eviction_clean_backlog(void)
{
    const uint64_t before_bytes = pager.backlog.cleaned_bytes;
    const uint64_t bytes = pager.backlog.bytes;
    while (pager.backlog.bytes > 0 && pager.backlog.cleaned_bytes - before_bytes < bytes)
        if (!eviction_clean()) /* another thread is busy with the last of them */
            clock_sleep_ns(MILLISECOND_NS / 4);
}

/* The next run of chunks from `*index` that is clear of mapped ones and of their read-ahead. */
static size_t next_gap(const struct pool *pool, size_t *index)
{
    const size_t used = pool->used_chunks;
    size_t start = *index;
    size_t end = start;
    pager_lock();
    for (; end < used; end++) {
        if (pool->chunks[end].range.bytes == 0)
            continue;
        if (end > start)
            break;
        start = end + 1 + CHUNKS_READ_AHEAD;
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
    pager.backlog.first = NULL;
    pager.backlog.bytes = 0;
    pager.cache = (struct residency){0};
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        for (struct chunk *chunk = pool->chunks; chunk < pool->chunks + pool->used_chunks;
             chunk++) {
            chunk->range = (struct resident_range){0};
            chunk->leaving_bytes = 0;
        }
    }
}
