/*
 * What the program has done to single pages of a pool. Most pools have no marks at all. Marks are
 * changed under disks_lock(), and read with no lock.
 */
#ifndef SPILLWAY_SPILL_PAGE_MARKS_H
#define SPILLWAY_SPILL_PAGE_MARKS_H

#include "shim/spill/pool.h"

enum page_mark {
    /* A system call that may map over the page, or unmap it, is under way. */
    PAGE_CEDING = 1 << 0,
    /* Another mapping has replaced the pool's. It belongs to the block, and goes at free(). */
    PAGE_REPLACED = 1 << 1,
    /* It was unmapped, so whatever lies there now may be anyone's. This mark stays for good. */
    PAGE_LOST = 1 << 2,
    /* A forked child is to find zeroes there. */
    PAGE_WIPED_ON_FORK = 1 << 3,
    /* Its mapping has an attribute that only a new mapping is sure to lack, such as a NUMA policy.
     */
    PAGE_ALTERED = 1 << 4,
    /* With any of these, the page is *ceded*: its address no longer shows the pool's file. */
    PAGE_CEDED = PAGE_CEDING | PAGE_REPLACED | PAGE_LOST
};

/* Gives the pool a table of marks, if it has none. False if there is no memory for one. */
bool page_marks_prepare(struct pool *pool);

/* For a pool that has its table. Whatever part of the range lies outside the pool is ignored. */
void page_marks_change(const struct pool *pool, const void *start, uint64_t bytes, unsigned cleared,
                       unsigned set);

/* For a pool that is going away. */
void page_marks_drop(struct pool *pool);

/* Neighbouring pages of a pool that have the same marks. */
struct pool_piece {
    char *start;
    uint64_t bytes;
    unsigned marks;
    const struct page_marks *table;
    char *end; /* of the last piece */
};

/*
 * Steps through the pages of a pool that a range touches:
 *
 *     for (struct pool_piece piece = pool_pieces(pool, start, bytes); next_piece_of_pool(&piece);)
 */
struct pool_piece pool_pieces(const struct pool *pool, const void *start, uint64_t bytes);
bool next_piece_of_pool(struct pool_piece *piece);

/* The same, but it passes over ceded pages. */
bool next_own_piece(struct pool_piece *piece);

/* The lowest piece of the range that is any pool's own, and that pool. NULL if there is none. */
struct pool *pool_first_piece(const void *start, uint64_t bytes, struct pool_piece *first);

/* Every mark that any page of the pool in the range has. */
unsigned page_marks_in(const struct pool *pool, const void *start, uint64_t bytes);

/* Those of `pages` that are not ceded. */
struct page_set own_pages_of(const struct chunk *chunk, struct page_set pages);

/* pages_advise() for the pages in the range that are not ceded. 0 or the last errno value. */
int own_pages_advise(const struct pool *pool, const void *start, uint64_t bytes, int advice);

#endif
