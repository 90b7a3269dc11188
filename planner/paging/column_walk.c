#include "planner/paging/paging.h"

#include <stdlib.h>

/* A column has a batch in use, one ahead of it, and one behind that waits to be evicted. */
enum { BATCHES_IN_MEMORY = STREAM_UNITS };

static int front_of(struct page_run run, enum walk_direction direction)
{
    return direction == WALK_FORWARD ? run.end - 1 : run.first;
}

/* The pages from one column to the next, or 0 if the runs lie as random access leaves them. */
static int spacing_of(const struct page_set *pages, enum walk_direction direction)
{
    int count = 0;
    int even_gaps = 0;
    int last_front = 0;
    int last_gap = 0;
    int spacing = 0;
    for (struct page_run run = {0}; page_set_next_run(pages, &run); count++) {
        const int gap = front_of(run, direction) - last_front;
        if (count >= 2 && abs(gap - last_gap) <= 1) {
            even_gaps++;
            spacing += gap;
        }
        last_front += gap;
        last_gap = gap;
    }
    const bool is_even = count >= PATTERN_RUNS && 4 * even_gaps >= 3 * (count - 2);
    return is_even ? (spacing + even_gaps / 2) / even_gaps : 0;
}

/* The way in which most of the runs that the program waited for carry on from other pages. */
static enum walk_direction direction_of_growth(const struct page_set *faulted,
                                               const struct page_set *mapped)
{
    int runs = 0;
    int lead = 0;
    for (struct page_run run = {0}; page_set_next_run(faulted, &run); runs++)
        lead += (int)page_set_has(mapped, run.first - 1) - (int)page_set_has(mapped, run.end);
    if (2 * abs(lead) <= runs)
        return WALK_NONE;
    return lead > 0 ? WALK_FORWARD : WALK_BACKWARD;
}

/* Sets the walk's direction and its count of columns by what has come since the last look. */
static void judge(struct column_walk *walk, const struct page_set *mapped,
                  struct walk_region *region)
{
    const struct page_set faulted = column_walk_faulted(walk, mapped);
    const int faulted_runs = page_set_count_runs(&faulted);
    const int runs = page_set_count_runs(mapped);
    const enum walk_direction seen = direction_of_growth(&faulted, mapped);
    /* Random access makes a pair of pages now and then, but seldom a longer run. */
    if (seen != WALK_NONE && runs < PATTERN_RUNS && page_set_count(mapped) > 2 * runs) {
        walk->direction = seen;
        walk->columns = runs;
        return;
    }
    if (faulted_runs < PATTERN_RUNS) {
        /* An odd page ends a walk, unless it is that of a column which enters the chunk. */
        if (faulted_runs > 0 && seen == WALK_NONE && runs > walk->columns + 1)
            walk->direction = WALK_NONE;
        return;
    }

    enum walk_direction direction = seen != WALK_NONE ? seen : walk->direction;
    if (direction == WALK_NONE)
        direction = region->goes_backward ? WALK_BACKWARD : WALK_FORWARD;
    const int spacing = spacing_of(&faulted, direction);
    const bool takes_strips = page_set_count(&faulted) > (STRIP_PAGES - 1) * faulted_runs;
    if (takes_strips || (spacing == 0 && spacing_of(mapped, direction) == 0)) {
        walk->direction = WALK_NONE;
        return;
    }
    region->goes_backward = direction == WALK_BACKWARD;
    walk->direction = direction;
    walk->columns =
        (int)max_u64((uint64_t)runs, spacing ? (uint64_t)(region->chunk_pages / spacing) : 0);
}

/* Adds one column's next batch, if the walk is near the end of the last. */
static void add_batch(struct page_set *wanted, const struct column_walk *walk, int front)
{
    const int step = walk->direction;
    int page = front + step;
    for (int lead = 0; page_set_has(&walk->ahead, page); page += step)
        if (++lead > walk->batch_pages / LEAD_PART)
            return;
    for (int i = 0; i < walk->batch_pages && !page_set_has(&walk->mapped, page); i++, page += step)
        page_set_add(wanted, page);
}

struct page_set column_walk_faulted(const struct column_walk *walk, const struct page_set *mapped)
{
    return page_set_without(*mapped, page_set_union(walk->mapped, walk->ahead));
}

void column_walk_note(struct column_walk *walk, const struct page_set *mapped)
{
    *walk =
        (struct column_walk){.mapped = *mapped, .ahead = page_set_without(walk->ahead, *mapped)};
}

struct page_set column_walk_follow(struct column_walk *walk, const struct page_set *mapped,
                                   struct walk_region *region)
{
    struct page_set wanted = {{0}};
    const enum walk_direction before = walk->direction;
    judge(walk, mapped, region);
    const enum walk_direction direction = walk->direction;
    walk->mapped = *mapped;
    walk->ahead = page_set_without(walk->ahead, *mapped);
    if (direction == WALK_NONE)
        return wanted;

    const uint64_t columns = max_u64(region->chunks * (uint64_t)walk->columns, 1);
    /* The first batch is small, since its direction may be a guess. */
    walk->batch_pages = (int)min_u64(region->window_pages / (BATCHES_IN_MEMORY * columns),
                                     direction == before ? PAGES_PER_FETCH : STRIP_PAGES - 1);
    for (struct page_run run = {0}; page_set_next_run(mapped, &run);)
        add_batch(&wanted, walk, front_of(run, direction));
    const struct page_set absent =
        page_set_without(page_set_first(region->chunk_pages), page_set_union(*mapped, walk->ahead));
    wanted = page_set_intersection(wanted, absent);
    walk->ahead = page_set_union(walk->ahead, wanted);
    return wanted;
}

struct page_set column_walk_trim(struct column_walk *walk)
{
    struct page_set finished = {{0}};
    if (walk->direction == WALK_NONE)
        return finished;
    /* The kernel maps a whole batch at its first touch, so the walk may be anywhere in that. */
    const int in_use =
        walk->batch_pages > 0 ? walk->batch_pages + walk->batch_pages / LEAD_PART : 1;
    for (struct page_run run = {0}; page_set_next_run(&walk->mapped, &run);)
        for (int page = run.first; page < run.end; page++)
            if (abs(front_of(run, walk->direction) - page) >= in_use)
                page_set_add(&finished, page);
    walk->mapped = page_set_without(walk->mapped, finished);
    return finished;
}
