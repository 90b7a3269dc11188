#include "planner/column_walk.h"

#include <stdlib.h>

enum { MOST_PAGES_AHEAD = 16 };

struct page_runs page_runs_of(const unsigned char *present, int pages)
{
    struct page_runs runs = {.count = 0};
    for (int page = 0; page < pages; page++) {
        if (!(present[page] & 1U))
            continue;
        runs.pages++;
        if (page + 1 == pages || !(present[page + 1] & 1U))
            runs.ends[runs.count++] = page + 1;
    }
    return runs;
}

/* Random access leaves single pages at uneven gaps, and gains nothing from reading ahead. */
static bool look_like_columns(const struct page_runs *runs)
{
    int even_gaps = 0;
    for (int i = 2; i < runs->count; i++)
        even_gaps += abs(runs->ends[i] - 2 * runs->ends[i - 1] + runs->ends[i - 2]) <= 1;
    return runs->count > 0 && (runs->pages >= 2 * runs->count ||
                               (even_gaps > 0 && 4 * even_gaps >= 3 * (runs->count - 2)));
}

static struct column_ends ends_of(const struct page_runs *runs)
{
    struct column_ends ends = {{0}};
    for (int i = 0; i < runs->count; i++)
        ends.bits[(runs->ends[i] - 1) / 8] |= 1U << (runs->ends[i] - 1) % 8;
    return ends;
}

static struct page_runs runs_ending_at(const struct column_ends *ends)
{
    struct page_runs runs = {.count = 0};
    for (int page = 0; page < CHUNK_MOST_PAGES; page++)
        if (ends->bits[page / 8] & 1U << page % 8)
            runs.ends[runs.count++] = page + 1;
    return runs;
}

struct column_walk column_walk_follow(struct column_ends *ends, const struct page_runs *runs)
{
    const struct page_runs before = runs_ending_at(ends);
    const struct page_runs now = look_like_columns(runs) ? *runs : (struct page_runs){.count = 0};
    const bool was_evicted = runs->count < before.count / 2 && runs->pages < before.count;
    *ends = ends_of(&now);
    return (struct column_walk){.columns = was_evicted ? before : now, .was_evicted = was_evicted};
}

uint64_t column_walk_ahead_bytes(uint64_t columns, uint64_t window_bytes, uint64_t page_bytes)
{
    const uint64_t share_bytes = window_bytes / READ_AHEAD_WINDOW_PART / columns;
    return page_bytes * min_u64((share_bytes + page_bytes / 2) / page_bytes, MOST_PAGES_AHEAD);
}
