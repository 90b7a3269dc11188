/* A set of the pages of one chunk. */
#ifndef SPILLWAY_PLANNER_PAGE_SET_H
#define SPILLWAY_PLANNER_PAGE_SET_H

#include "planner/paging/chunks.h"

#include <stdbool.h>

enum { PAGE_SET_WORDS = CHUNK_MOST_PAGES / 64 };

/* All zeroes is the empty set. */
struct page_set {
    uint64_t words[PAGE_SET_WORDS];
};

/* Neighbouring pages, from `first` to just before `end`. */
struct page_run {
    int first;
    int end;
};

/* False for a page outside the chunk. */
static inline bool page_set_has(const struct page_set *set, int page)
{
    return page >= 0 && page < CHUNK_MOST_PAGES && (set->words[page / 64] >> page % 64 & 1U);
}

/* Ignores a page outside the chunk. */
static inline void page_set_add(struct page_set *set, int page)
{
    if (page >= 0 && page < CHUNK_MOST_PAGES)
        set->words[page / 64] |= UINT64_C(1) << page % 64;
}

/* The pages whose flag has its lowest bit set, as mincore() reports them. */
struct page_set page_set_of(const unsigned char *flags, int pages);

/* The first `pages` pages. */
struct page_set page_set_first(int pages);

struct page_set page_set_union(struct page_set one, struct page_set other);
struct page_set page_set_intersection(struct page_set one, struct page_set other);
struct page_set page_set_without(struct page_set set, struct page_set removed);

int page_set_count(const struct page_set *set);
int page_set_count_runs(const struct page_set *set);

/* Moves `run`, which starts as all zeroes, to the set's next run. False after the last. */
bool page_set_next_run(const struct page_set *set, struct page_run *run);

#endif
