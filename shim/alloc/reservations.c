#include "shim/alloc/internal.h"

#include "shim/pager/pager.h"

#include <errno.h>

/* A program that is slower than this to reuse memory does not notice what a hole costs. */
#define SPARE_LIFE_NS SECOND_NS

static _Atomic uint64_t spare_bytes;
static uint64_t freed_ns;    /* when a large region was last freed */
static uint64_t replaced_ns; /* when one was last taken soon after that */

uint64_t spares_bytes(void)
{
    return atomic_load_explicit(&spare_bytes, memory_order_relaxed);
}

static uint64_t bytes_of(struct chunk_range chunks)
{
    return (uint64_t)(chunks.end - chunks.first) * CHUNK_BYTES;
}

static bool is_recent(uint64_t time_ns)
{
    return time_ns > 0 && clock_now_ns() - time_ns < SPARE_LIFE_NS;
}

/* With a time of 0, they are no longer spare. */
static void mark_spare(struct chunk_range chunks, uint64_t since_ns)
{
    for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++) {
        if (since_ns > 0 && chunk->spare_since_ns == 0) {
            spare_bytes += CHUNK_BYTES;
            spilled_total_add(CHUNK_BYTES);
        } else if (since_ns == 0 && chunk->spare_since_ns > 0) {
            spare_bytes -= CHUNK_BYTES;
            spilled_total_subtract(CHUNK_BYTES);
        }
        chunk->spare_since_ns = since_ns;
    }
}

/* Unmaps chunks and gives their space back. The hole also cancels the writing of dirty pages. */
static void release(struct pool *pool, struct chunk_range chunks)
{
    char *start = chunk_address(chunks.first);
    const uint64_t bytes = bytes_of(chunks);
    own_pages_advise(pool, start, bytes, MADV_DONTNEED);
    eviction_forget(chunks);
    mark_spare(chunks, 0);
    if (pool->keeps_space) {
        pool->has_leftover = true;
        return;
    }
    int error = spill_file_discard(&pool->file, chunk_offset(chunks.first), bytes);
    if (error == EBADF)
        error = own_pages_advise(pool, start, bytes, MADV_REMOVE);
    if (error == EOPNOTSUPP && pool->disk_bytes == pool->used_chunks * CHUNK_BYTES)
        pool->keeps_space = true;
    else
        pool->disk_bytes -= bytes;
    pool->has_leftover = pool->has_leftover || error != 0;
}

void reservation_give_back(struct pool *pool, uint64_t offset, uint64_t bytes)
{
    if (pool->use != POOL_FOR_LARGE) {
        pool->has_leftover = true;
        return;
    }
    const struct chunk_range chunks = chunks_under(pool->base + offset, bytes);
    read_around_end(chunks);
    freed_ns = clock_now_ns();
    /* A spare that could not stay resident would be written and read back for nothing. */
    if (is_recent(replaced_ns) && !pool->sealed &&
        spare_bytes + bytes <= budget_window().spill_bytes)
        mark_spare(chunks, freed_ns);
    else
        release(pool, chunks);
}

/* For a free chunk: whether it is spare, or its pool keeps its space for good. */
static bool is_reserved(const struct pool *pool, const struct chunk *chunk)
{
    const uint64_t offset = (uint64_t)(chunk - pool->chunks) * CHUNK_BYTES;
    return pool->keeps_space ? offset < pool->disk_bytes : chunk->spare_since_ns > 0;
}

static int reserve_run(struct pool *pool, struct chunk_range run)
{
    const uint64_t offset = (uint64_t)(run.first - pool->chunks) * CHUNK_BYTES;
    const int error = spill_file_reserve(&pool->file, offset, bytes_of(run), pool->disk_bytes > 0);
    pool->sealed = pool->sealed || error == EBADF;
    if (error)
        return error;
    pool->disk_bytes += bytes_of(run);
    for (struct chunk *chunk = pool->chunks + pool->used_chunks; chunk < run.end; chunk++)
        chunk->pool = pool;
    const uint64_t used_bytes = pool->used_chunks * CHUNK_BYTES;
    if (offset + bytes_of(run) > used_bytes)
        pages_advise(pool->base + used_bytes, offset + bytes_of(run) - used_bytes, MADV_DODUMP);
    pool->used_chunks = max_u64(pool->used_chunks, (uint64_t)(run.end - pool->chunks));
    if (!pool->keeps_space) /* so that it is not forgotten if a later run fails */
        mark_spare(run, clock_now_ns());
    return 0;
}

/* Reserves whole chunks, since the kernel dirties and writes its large pages whole. */
int reservation_take(struct pool *pool, uint64_t offset, uint64_t bytes, uint64_t room_bytes,
                     bool *zeroed)
{
    const struct chunk_range chunks = {pool->chunks + offset / CHUNK_BYTES,
                                       pool->chunks + divide_up(offset + bytes, CHUNK_BYTES)};
    uint64_t new_bytes = 0;
    *zeroed = offset >= pool->used_chunks * CHUNK_BYTES || !pool->has_leftover;
    for (const struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++) {
        new_bytes += is_reserved(pool, chunk) ? 0 : CHUNK_BYTES;
        *zeroed = *zeroed && chunk->spare_since_ns == 0;
    }
    if (new_bytes > room_bytes)
        return ENOSPC;
    for (struct chunk_range run = {.end = chunks.first}; run.end < chunks.end;) {
        for (run.first = run.end; run.end < chunks.end && !is_reserved(pool, run.end);)
            run.end++;
        const int error = run.end > run.first ? reserve_run(pool, run) : 0;
        if (error)
            return error;
        run.end += run.end == run.first;
    }
    mark_spare(chunks, 0);
    if (pool->use == POOL_FOR_LARGE && is_recent(freed_ns))
        replaced_ns = clock_now_ns();
    return 0;
}

bool spares_are_resident(void)
{
    return pager_resident_spare_bytes() >= spare_bytes / 2;
}

static void release_spares_until(uint64_t latest_ns)
{
    for (size_t i = 0; i < pool_count() && spare_bytes > 0; i++) {
        struct pool *pool = pool_at(i);
        for (size_t first = 0, end = 0; first < pool->used_chunks; first = end + 1) {
            for (end = first; end < pool->used_chunks && pool->chunks[end].spare_since_ns > 0 &&
                              pool->chunks[end].spare_since_ns <= latest_ns;)
                end++;
            if (end > first)
                release(pool, (struct chunk_range){pool->chunks + first, pool->chunks + end});
        }
    }
}

void spares_release_all(void)
{
    release_spares_until(UINT64_MAX);
}

void spares_release_unused(void)
{
    release_spares_until(sub_u64(clock_now_ns(), SPARE_LIFE_NS));
}
