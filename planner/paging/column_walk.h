/*
 * Follows a program that walks many columns of a matrix at once, as a transposing copy does. In
 * each chunk such a walk leaves one run of resident pages for each column. It will need the pages
 * ahead of each run, and it has finished with those at the other end.
 */
#ifndef SPILLWAY_PLANNER_COLUMN_WALK_H
#define SPILLWAY_PLANNER_COLUMN_WALK_H

#include "planner/paging/page_set.h"

enum walk_direction { WALK_BACKWARD = -1, WALK_NONE, WALK_FORWARD };

/* The state of one chunk. All zeroes is a chunk with nothing in memory. */
struct column_walk {
    struct page_set mapped; /* at the last look */
    struct page_set ahead;  /* read ahead, and not mapped then */
    enum walk_direction direction;
    int columns;
    int batch_pages; /* to read at once in each column; 0 if there is no room to read ahead */
};

/* What the walks in the chunks of one region have in common. */
struct walk_region {
    uint64_t chunks;
    uint64_t window_pages;
    int chunk_pages;
    bool goes_backward; /* as the latest did, which is the guess for a chunk that has not shown */
};

/* The mapped pages that the program has waited for since the last look. */
struct page_set column_walk_faulted(const struct column_walk *walk, const struct page_set *mapped);

/* Takes a look at a chunk whose pages say nothing of a walk, as under read-around. */
void column_walk_note(struct column_walk *walk, const struct page_set *mapped);

/* Takes a look at a chunk that has grown, and returns the pages to read ahead now. */
struct page_set column_walk_follow(struct column_walk *walk, const struct page_set *mapped,
                                   struct walk_region *region);

/* Takes the pages that the walk has finished with out of `mapped`, and returns them. */
struct page_set column_walk_trim(struct column_walk *walk);

#endif
