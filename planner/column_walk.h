/*
 * Recognises a program that walks many columns of a matrix at once, as a transposing copy does. In
 * each chunk such a walk leaves one run of resident pages for each column, and the next pages that
 * it needs are those after each run.
 */
#ifndef SPILLWAY_PLANNER_COLUMN_WALK_H
#define SPILLWAY_PLANNER_COLUMN_WALK_H

#include "planner/chunks.h"

#include <stdbool.h>

/* Pages that were read ahead, and are not yet mapped, may take a quarter of the window. */
#define READ_AHEAD_WINDOW_PART 4

struct page_runs {
    int ends[CHUNK_MOST_PAGES / 2 + 1]; /* the first page after each run */
    int count;
    int pages; /* in all of them */
};

/* Where each column of one chunk had got to at the last look: a bit for each page. */
struct column_ends {
    uint8_t bits[CHUNK_MOST_PAGES / 8];
};

/* The lowest bit of each byte of `present` says whether that page of a chunk is resident. */
struct page_runs page_runs_of(const unsigned char *present, int pages);

struct column_walk {
    struct page_runs columns; /* none, if this is no such walk */
    bool was_evicted;         /* so the pages before each end are needed again too */
};

/* Says what to read ahead in a chunk that has these runs now, and updates `ends`. */
struct column_walk column_walk_follow(struct column_ends *ends, const struct page_runs *runs);

/* How far to read ahead in each of a region's columns: whole pages, and maybe none. */
uint64_t column_walk_ahead_bytes(uint64_t columns, uint64_t window_bytes, uint64_t page_bytes);

#endif
