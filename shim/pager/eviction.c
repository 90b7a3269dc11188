#include "shim/pager/eviction.h"

#include "shim/budget/budget.h"
#include "shim/os/clock.h"
#include "shim/os/message.h"
#include "shim/os/pages.h"
#include "shim/pager/prefetch.h"
#include "shim/record/record.h"
#include "shim/spill/writeback.h"

#include <fcntl.h>

enum { CHUNKS_IN_FLIGHT = 12, CHUNKS_READ_AHEAD = 4 };

/* Under the paging lock. */
static struct chunk *first_leaving;
static struct chunk *last_leaving;
static _Atomic uint64_t backlog_bytes;
static _Atomic uint64_t cleaned_bytes;

static void enqueue(struct chunk *chunk, uint32_t bytes)
{
    if (chunk->leaving_bytes > 0)
        return;
    chunk->leaving_bytes = bytes;
    chunk->next_leaving = NULL;
    chunk->being_written = false;
    *(first_leaving ? &last_leaving->next_leaving : &first_leaving) = chunk;
    last_leaving = chunk;
    backlog_bytes += bytes;
}

/* Called under the paging lock, which it lets go of meanwhile. */
static void unmap(struct chunk *chunk)
{
    const uint32_t bytes = chunk->range.bytes;
    residency_remove(&paging.cache, &chunk->range, MISS_EVICTED);
    pthread_mutex_unlock(&paging.lock);
    pages_advise(chunk_address(chunk), CHUNK_BYTES, MADV_DONTNEED);
    record_count(COUNTER_EVICTIONS, 1);
    record_count(COUNTER_EVICTED_BYTES, bytes);
    const bool stays_cached = budget_window().keeps_page_cache;
    pthread_mutex_lock(&paging.lock);
    if (!stays_cached)
        enqueue(chunk, bytes);
}

bool evict_down_to(uint64_t bound_bytes)
{
    bool any = false;
    pthread_mutex_lock(&paging.lock);
    for (struct resident_range *range; (range = residency_victim(&paging.cache, bound_bytes));) {
        unmap(chunk_of(range));
        any = true;
    }
    pthread_mutex_unlock(&paging.lock);
    return any;
}

void evict_region(struct chunk *region)
{
    pthread_mutex_lock(&paging.lock);
    const struct chunk *end = region + region->pattern.chunks;
    for (struct chunk *chunk = region; chunk < end; chunk++)
        if (chunk->range.bytes > 0 && chunk->range.pins == 0)
            unmap(chunk);
    pthread_mutex_unlock(&paging.lock);
}

uint64_t eviction_backlog_bytes(void)
{
    return backlog_bytes;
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
    struct chunk *chunk = first_leaving;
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
    pthread_mutex_lock(&paging.lock);
    const size_t count = list_unstarted(unstarted);
    struct chunk *chunk = first_leaving;
    const uint64_t bytes = chunk ? chunk->leaving_bytes : 0;
    const bool pinned = chunk && chunk->range.pins > 0;
    if (chunk) {
        first_leaving = chunk->next_leaving;
        chunk->leaving_bytes = 0;
    }
    pthread_mutex_unlock(&paging.lock);
    if (!chunk)
        return false;

    for (size_t i = 0; i < count; i++) {
        const int fd = file_of(unstarted[i]->pool);
        writeback_require(fd, writeback_start(fd, chunk_offset(unstarted[i]), CHUNK_BYTES));
    }
    if (!pinned) {
        const int fd = file_of(chunk->pool);
        writeback_require(fd, writeback_and_drop(fd, chunk_offset(chunk), CHUNK_BYTES));
    }
    backlog_bytes -= bytes;
    cleaned_bytes += bytes;
    pthread_mutex_lock(&paging.lock);
    prefetch_consider(chunk);
    pthread_mutex_unlock(&paging.lock);
    return true;
}

void eviction_clean_backlog(void)
{
    const uint64_t before_bytes = cleaned_bytes;
    const uint64_t bytes = backlog_bytes;
    while (backlog_bytes > 0 && cleaned_bytes - before_bytes < bytes)
        if (!eviction_clean()) /* another thread is busy with the last of them */
            clock_sleep_ns(MILLISECOND_NS / 4);
}

/* The next run of chunks from `*index` that is clear of mapped ones and of their read-ahead. */
static size_t next_gap(const struct pool *pool, size_t *index)
{
    const size_t used = pool->used_chunks;
    size_t start = *index;
    size_t end = start;
    pthread_mutex_lock(&paging.lock);
    for (; end < used; end++) {
        if (pool->chunks[end].range.bytes == 0)
            continue;
        if (end > start)
            break;
        start = end + 1 + CHUNKS_READ_AHEAD;
    }
    pthread_mutex_unlock(&paging.lock);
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
    first_leaving = NULL;
    backlog_bytes = 0;
    paging.cache = (struct residency){0};
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        for (struct chunk *chunk = pool->chunks; chunk < pool->chunks + pool->used_chunks;
             chunk++) {
            chunk->range = (struct resident_range){0};
            chunk->leaving_bytes = 0;
        }
    }
}
