/*
 * The swap's work, which runs in the helper process: it polls RSS, surveys memory, and swaps or
 * brakes inside a pause. This folder owns the swap files. It takes no lock and makes only RAW()
 * calls (shim/pause/pause.h says why). The program's threads make their requests through
 * shim/swap/swap.h, and call only what says so here.
 */
#ifndef SPILLWAY_SWAP_HELPER_HELPER_H
#define SPILLWAY_SWAP_HELPER_HELPER_H

#include "planner/swap/swap.h"
#include "shim/record/format/format.h"
#include "shim/swap/maps/maps.h"

/* ---- survey.c ---- */
/* A survey: the helper finds out which memory is resident, and which of it could be swapped. */

/* A mapping, or the part of one, that is swapped or could be, or that can be unmapped. */
struct candidate {
    struct mapping mapping;
    int file;     /* its swap file, or -1 */
    bool is_free; /* it may be evicted. Every swapped mapping is a candidate, even a locked one */
    bool is_mapped_file;    /* one of the program's, which has all of its data */
    bool tracks_writes;     /* the program has cleared its soft-dirty bits, and may read them */
    struct returns returns; /* for the choice of how much to read */
};

struct survey {
    struct candidate *candidates; /* in order of address */
    size_t candidate_count;
    struct swap_units units;
    size_t mapping_count;
    uint64_t swappable_bytes; /* resident, in the units */
    uint64_t clean_bytes;     /* of those, what a file has too */
    uint64_t swapped_bytes;   /* mapped from swap files, resident or not */
    uint64_t absent_bytes;    /* of those, what is not resident */
    uint64_t private_bytes;   /* anonymous or swapped, with a rewritten page counted once */
    uint64_t mapped_bytes;    /* the size of the candidates that are mapped files */
    uint64_t fixed_anonymous_bytes;
    uint64_t fixed_file_bytes; /* without the pools */
    uint64_t library_bytes;    /* of those, what mapped_files_release() would unmap */
    uint64_t pool_bytes;
    enum pause_obstacle obstacle;
};

/* Where the main stack was before part of it was swapped. All are 0 until then. */
struct stack_extent {
    uintptr_t floor;         /* the end of the mapping below it */
    uintptr_t highest_start; /* of the part that is never swapped */
    uintptr_t top;
};

/* Any thread may ask. */
struct stack_extent survey_main_stack(void);

/* ---- swapper.c ---- */

/* The pager's own counters, which the helper reads. */
struct pager_counters {
    const _Atomic uint64_t *probation_bytes;
    const _Atomic uint64_t *backlog_bytes;
    const _Atomic uint64_t *returned_bytes; /* all that was ever evicted and came back */
};

/* Before main, on a thread of the program's. */
void swapper_watch_pager(struct pager_counters counters);

/* The helper's main loop. It returns only if it can never pause. */
void swapper_run(void);

/* ---- swap_in.c ---- */
/* Making swapped memory anonymous again. */

/* Memory comes back in steps, since both copies of a step are resident for a moment. */
#define SWAP_IN_STEP_BYTES (8 * MIB)

/* An anonymous copy of a range that has this protection, at a new address; or 0. Any thread. */
uintptr_t swap_in_copy(uintptr_t start, uint64_t bytes, int protection);

/*
 * Inside a pause, makes all that is swapped anonymous again, and takes the survey anew. Pages that
 * have to stay where they are get copies in memory, and their part of the file is cleared. False
 * unless every page would now read as zeroes after a discard.
 */
bool swap_in_all(struct survey *survey);

#endif
