#include "shim/pager/prefetch.h"

#include "shim/budget/budget.h"
#include "shim/os/clock.h"
#include "shim/os/pagemap.h"
#include "shim/os/pages.h"

#include <fcntl.h>
#include <stdlib.h>

enum { QUEUE_LENGTH = 1024, MOST_PAGES_AHEAD = 16 };

#define IN_USE_NS (250 * MILLISECOND_NS)

/* Under the paging lock. */
static struct chunk *queue[QUEUE_LENGTH];
static atomic_size_t added;
static atomic_size_t served;

static struct pagemap pagemap;

void prefetch_consider(struct chunk *chunk)
{
    if (!chunk->region || chunk->region->pattern.read_around || chunk->awaits_prefetch ||
        added - served == QUEUE_LENGTH)
        return;
    chunk->awaits_prefetch = true;
    queue[added % QUEUE_LENGTH] = chunk;
    added++;
}

bool prefetch_has_work(void)
{
    return added != served;
}

/* The runs of mapped pages in a chunk. Each is taken for one column's progress. */
struct runs {
    int ends[PAGEMAP_MOST_PAGES / 2 + 1];
    int count;
    int pages;
};

static struct runs runs_in(const struct chunk *chunk)
{
    unsigned char present[PAGEMAP_MOST_PAGES];
    const int pages = (int)(CHUNK_BYTES / page_bytes());
    struct runs runs = {.count = 0};
    if (!pagemap_read(&pagemap, chunk_address(chunk), (size_t)pages, present))
        return runs;
    for (int page = 0; page < pages; page++) {
        runs.pages += present[page];
        if (present[page] && (page + 1 == pages || !present[page + 1]))
            runs.ends[runs.count++] = page + 1;
    }
    return runs;
}

/* Random access leaves single pages at uneven gaps, and gains nothing from reading ahead. */
static bool look_like_columns(const struct runs *runs)
{
    int even_gaps = 0;
    for (int i = 2; i < runs->count; i++)
        even_gaps += abs(runs->ends[i] - 2 * runs->ends[i - 1] + runs->ends[i - 2]) <= 1;
    return runs->count > 0 && (runs->pages >= 2 * runs->count ||
                               (even_gaps > 0 && 4 * even_gaps >= 3 * (runs->count - 2)));
}

static void remember(struct chunk *chunk, const struct runs *runs)
{
    memset(chunk->column_ends, 0, sizeof chunk->column_ends);
    for (int i = 0; i < runs->count; i++)
        chunk->column_ends[(runs->ends[i] - 1) / 8] |= 1U << (runs->ends[i] - 1) % 8;
}

static struct runs recall(const struct chunk *chunk)
{
    struct runs runs = {.count = 0};
    for (int page = 0; page < PAGEMAP_MOST_PAGES; page++)
        if (chunk->column_ends[page / 8] & 1U << page % 8)
            runs.ends[runs.count++] = page + 1;
    return runs;
}

/* Asks for the pages after each run's end; or with `again`, for those before it too. */
static bool fetch(const struct chunk *chunk, const struct runs *runs, uint64_t region_chunks,
                  bool again)
{
    if (runs->count == 0)
        return false;
    const uint64_t page = page_bytes();
    const uint64_t columns = region_chunks * (uint64_t)runs->count;
    const uint64_t allowed_bytes = budget_window().spill_bytes / PREFETCH_WINDOW_PART;
    const uint64_t bytes =
        page * min_u64((allowed_bytes / columns + page / 2) / page, MOST_PAGES_AHEAD);
    const int fd = descriptor_get(&chunk->pool->file.cached);
    for (int i = 0; i < runs->count && bytes > 0; i++) {
        const uint64_t end = chunk_offset(chunk) + (uint64_t)runs->ends[i] * page;
        const uint64_t start = again ? sub_u64(end, bytes) : end;
        (void)posix_fadvise(fd, (off_t)start, (off_t)(end + bytes - start), POSIX_FADV_WILLNEED);
    }
    return bytes > 0;
}

bool prefetch_next(void)
{
    if (!prefetch_has_work())
        return false;
    pthread_mutex_lock(&paging.lock);
    struct chunk *chunk = queue[served++ % QUEUE_LENGTH];
    const struct chunk *region = chunk->region;
    const uint64_t region_chunks =
        region && !region->pattern.read_around ? region->pattern.chunks : 0;
    const bool in_use = clock_now_ns() < chunk->grown_ns + IN_USE_NS;
    chunk->awaits_prefetch = false;
    pthread_mutex_unlock(&paging.lock);
    if (region_chunks == 0 || !in_use)
        return false;

    struct runs runs = runs_in(chunk);
    const struct runs before = recall(chunk);
    const bool evicted = runs.count < before.count / 2 && runs.pages < before.count;
    if (!look_like_columns(&runs))
        runs.count = 0;
    remember(chunk, &runs);
    return fetch(chunk, evicted ? &before : &runs, region_chunks, evicted);
}

void prefetch_after_fork_in_child(void)
{
    for (; prefetch_has_work(); served++)
        queue[served % QUEUE_LENGTH]->awaits_prefetch = false;
    pagemap_close(&pagemap);
}
