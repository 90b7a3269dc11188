#include "shim/pager/internal.h"

#include "shim/budget/budget.h"

#include <fcntl.h>

enum { PREFETCH_QUEUE_LENGTH = 1024 };

/* The rows of `pager.prefetch`. */
static struct prefetch_request {
    struct chunk *chunk;
    struct page_set pages;
} requests[PREFETCH_QUEUE_LENGTH];

/* The kernel cuts a longer request short, at the disk's read-ahead size, which is often this. */
#define MOST_REQUEST_BYTES (128 * KIB)

static uint64_t ahead_bytes(const struct chunk *chunk)
{
    return (uint64_t)page_set_count(&chunk->walk.ahead) * page_bytes();
}

/* It comes before a change of the chunk's walk, and count_in() after. */
static void count_out(const struct chunk *chunk)
{
    pager.prefetch.ahead_bytes -= ahead_bytes(chunk);
    pager.prefetch.walked_chunks -= chunk->walk.direction != WALK_NONE;
}

static void count_in(const struct chunk *chunk)
{
    pager.prefetch.ahead_bytes += ahead_bytes(chunk);
    pager.prefetch.walked_chunks += chunk->walk.direction != WALK_NONE;
}

static void follow(struct chunk *chunk, const struct page_set *mapped)
{
    struct walk_region region = {
        .chunks = max_u64(chunk->region->read_around.chunks, pager.prefetch.walked_chunks),
        .window_pages = budget_window().spill_bytes / page_bytes(),
        .chunk_pages = (int)(CHUNK_BYTES / page_bytes()),
        .goes_backward = chunk->region->is_walked_backward};
    const struct page_set wanted = column_walk_follow(&chunk->walk, mapped, &region);
    chunk->region->is_walked_backward = region.goes_backward;
    if (page_set_count(&wanted) == 0)
        return;
    requests[pager.prefetch.added % PREFETCH_QUEUE_LENGTH] =
        (struct prefetch_request){chunk, wanted};
    pager.prefetch.added++;
}

void prefetch_observe(struct chunk *chunk, const struct page_set *mapped)
{
    CHECK(lock_is_held(LOCK_PAGER));
    count_out(chunk);
    if (!chunk->region || chunk->region->read_around.is_on ||
        pager.prefetch.added - pager.prefetch.served == PREFETCH_QUEUE_LENGTH)
        column_walk_note(&chunk->walk, mapped);
    else
        follow(chunk, mapped);
    count_in(chunk);
}

void prefetch_reset(struct chunk *chunk, struct column_walk walk)
{
    CHECK(lock_is_held(LOCK_PAGER));
    count_out(chunk);
    chunk->walk = walk;
    count_in(chunk);
}

void prefetch_forget(struct chunk *chunk)
{
    prefetch_reset(chunk, (struct column_walk){0});
}

static void request_read(int fd, uint64_t offset, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes; done += MOST_REQUEST_BYTES)
        (void)posix_fadvise(fd, (off_t)(offset + done),
                            (off_t)min_u64(bytes - done, MOST_REQUEST_BYTES), POSIX_FADV_WILLNEED);
}

void prefetch_now(const struct chunk *chunk, uint64_t offset, uint64_t bytes)
{
    request_read(descriptor_get(&chunk->pool->file.cached), chunk_offset(chunk) + offset, bytes);
}

bool prefetch_has_work(void)
{
    return pager.prefetch.added != pager.prefetch.served;
}

void prefetch_next(void)
{
    if (!prefetch_has_work())
        return;
    pager_lock();
    const struct prefetch_request request =
        requests[pager.prefetch.served++ % PREFETCH_QUEUE_LENGTH];
    /* The program may have got there first, or the chunk may have been evicted. */
    const struct page_set pages = page_set_intersection(request.pages, request.chunk->walk.ahead);
    pager_unlock();

    const int fd = descriptor_get(&request.chunk->pool->file.cached);
    for (struct page_run run = {0}; page_set_next_run(&pages, &run);)
        request_read(fd, chunk_offset(request.chunk) + run_offset(run), run_bytes(run));
}

void prefetch_after_fork_in_child(void)
{
    pager.prefetch.served = pager.prefetch.added;
}
