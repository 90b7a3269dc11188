/* A survey: the helper finds out which memory is resident, and which of it could be swapped. */
#ifndef SPILLWAY_SWAP_SURVEY_H
#define SPILLWAY_SWAP_SURVEY_H

#include "planner/swap/swap_reads.h"
#include "shim/record/record.h"
#include "shim/swap/maps/maps.h"

/* A mapping, or the part of one, that is swapped or could be. */
struct candidate {
    struct mapping mapping;
    int file;     /* its swap file, or -1 */
    bool is_free; /* it may be evicted. Every swapped mapping is a candidate, even a locked one */
    bool tracks_writes;     /* the program has cleared its soft-dirty bits, and may read them */
    struct returns returns; /* for the choice of how much to read */
};

struct survey {
    struct candidate *candidates; /* in order of address */
    size_t candidate_count;
    struct swap_units units;
    size_t mapping_count;
    uint64_t swappable_bytes; /* resident, in the units */
    uint64_t clean_bytes;     /* of those, what a swap file has too */
    uint64_t swapped_bytes;   /* mapped from swap files, resident or not */
    uint64_t absent_bytes;    /* of those, what is not resident */
    uint64_t fixed_anonymous_bytes;
    uint64_t fixed_file_bytes; /* without the pools */
    uint64_t library_bytes;    /* of those, what mapped_files_release() would unmap */
    uint64_t pool_bytes;
    enum pause_obstacle obstacle;
};

/* Once in each new helper. False if /proc can't give what a survey needs. */
bool survey_prepare(uint64_t unit_bytes);

/* It is exact inside a pause. The units of the survey before it stay valid until the next. */
bool survey_take(struct survey *survey);

/* The part of a unit that lies in one candidate. */
struct unit_piece {
    struct candidate *candidate;
    struct swap_unit *unit;
    uintptr_t start;
    uintptr_t end;
};

/* Steps through the free candidates in order of address, from all zeroes. False after the last. */
bool survey_next_piece(const struct survey *survey, struct unit_piece *piece);

enum page_state {
    PAGE_ABSENT,
    PAGE_CLEAN, /* a page of the file, or the huge page of zeroes */
    PAGE_DIRTY,
    PAGE_DIRTY_SHARED, /* with a forked process; or else it is the page of zeroes */
    PAGE_DIRTY_AWAY,   /* in the kernel's own swap, or being moved */
    PAGE_GUARD         /* a touch of it is a fault, which no file could keep up */
};

enum { SURVEY_PAGE_BYTES = 4096, SURVEY_PAGES_AT_ONCE = 4096 };

/* The states of at most that many pages, valid until the next call. NULL if they can't be read. */
const unsigned char *survey_pages(uintptr_t start, size_t pages);

/* The pages whose states a search has read. It starts as all zeroes, and only goes forward. */
struct dirty_search {
    uintptr_t start;
    uintptr_t end;
    const unsigned char *states;
};

/*
 * Narrows `found`, a start and an end, to its first dirty pages that lie together. It is empty if
 * there are none. False if that can't be told.
 */
bool survey_find_dirty(struct dirty_search *search, struct keyed *found);

/* Where the main stack was before part of it was swapped. All are 0 until then. */
struct stack_extent {
    uintptr_t floor;         /* the end of the mapping below it */
    uintptr_t highest_start; /* of the part that is never swapped */
    uintptr_t top;
};
struct stack_extent survey_main_stack(void);

#endif
