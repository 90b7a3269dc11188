#include "planner/paging/paging.h"

struct page_set page_set_of(const unsigned char *flags, int pages)
{
    struct page_set set = {{0}};
    for (int page = 0; page < pages; page++)
        set.words[page / 64] |= (uint64_t)(flags[page] & 1U) << page % 64;
    return set;
}

struct page_set page_set_first(int pages)
{
    struct page_set set = {{0}};
    for (int i = 0; i * 64 < pages; i++)
        set.words[i] = pages - i * 64 >= 64 ? UINT64_MAX : (UINT64_C(1) << pages % 64) - 1;
    return set;
}

struct page_set page_set_union(struct page_set one, struct page_set other)
{
    for (int i = 0; i < PAGE_SET_WORDS; i++)
        one.words[i] |= other.words[i];
    return one;
}

struct page_set page_set_intersection(struct page_set one, struct page_set other)
{
    for (int i = 0; i < PAGE_SET_WORDS; i++)
        one.words[i] &= other.words[i];
    return one;
}

struct page_set page_set_without(struct page_set set, struct page_set removed)
{
    for (int i = 0; i < PAGE_SET_WORDS; i++)
        set.words[i] &= ~removed.words[i];
    return set;
}

int page_set_count(const struct page_set *set)
{
    int count = 0;
    for (int i = 0; i < PAGE_SET_WORDS; i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

int page_set_count_runs(const struct page_set *set)
{
    int count = 0;
    for (int i = 0; i < PAGE_SET_WORDS; i++) {
        const uint64_t followers = set->words[i] << 1 | (i > 0 ? set->words[i - 1] >> 63 : 0);
        count += __builtin_popcountll(set->words[i] & ~followers);
    }
    return count;
}

/* The first page from `page` on that is in the set, or that is not; or else CHUNK_MOST_PAGES. */
static int next_page(const struct page_set *set, int page, bool is_member)
{
    for (; page < CHUNK_MOST_PAGES; page += 64 - page % 64) {
        const uint64_t word = set->words[page / 64];
        const uint64_t rest = (is_member ? word : ~word) >> page % 64;
        if (rest)
            return page + __builtin_ctzll(rest);
    }
    return CHUNK_MOST_PAGES;
}

bool page_set_next_run(const struct page_set *set, struct page_run *run)
{
    run->first = next_page(set, run->end, true);
    run->end = next_page(set, run->first, false);
    return run->first < run->end;
}
