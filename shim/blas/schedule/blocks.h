/* Partitions a call into column blocks, asking the planner again before each. */
#ifndef SPILLWAY_BLAS_SCHEDULE_BLOCKS_H
#define SPILLWAY_BLAS_SCHEDULE_BLOCKS_H

#include "shim/blas/schedule/call.h"

/* What a block of full columns needs beside the BLAS's own workspace. */
struct block_needs {
    int64_t rows;
    uint64_t bytes_per_column;
    struct view factor; /* streamed past each block if it is staged */
    uint64_t pinned_bytes;
};

/* The needs of blocks of `matrix`, with `factor` beside them. */
struct block_needs block_needs_of(struct view matrix, struct view factor);

/*
 * Moves `block`, which starts as all zeroes, on to the next of `columns`; false after the last.
 * On return the lease covers the block, and the memory is free.
 */
bool next_block(struct call *call, const struct block_needs *needs, int64_t columns,
                struct span *block);

/* Closes the stage, and leases only what it takes for `matrix` to stream by. It counts no block. */
void lease_panels(struct call *call, struct view matrix);

/* The most blocks from one loop over next_block() that can start in its first `columns`. */
int64_t most_blocks(const struct call *call, int64_t columns);

/* The width to take for parts of `width` out of `total`, if the back end is to have few enough. */
int64_t merged_width(const struct call *call, int64_t width, int64_t total);

/* What the routine keeps in memory, with its narrowest block. It is 0 if it keeps nothing. */
uint64_t least_memory_bytes(const struct call *call, const struct problem *problem);

/* Whether the budget has doubled, or halved, since the pass began. */
bool pass_is_outdated(const struct call *call, const struct budget *budget);

/* Leases the widest block that the budget allows at this moment, and returns the width. */
int64_t lease_block(struct call *call, const struct estimate *estimate, int64_t columns_left,
                    int64_t least_columns);

/* Counts a block of `columns` for the record, and warns if it is over the budget of its plan. */
void note_block(struct call *call, struct width_plan *plan, uint64_t columns);

/* Has the tiling explained, if it is the call's first. */
void note_tiling(struct call *call, struct tiling tiling);

/* The widest panel of `matrix` that may stream past the present block. */
int64_t panel_width(const struct call *call, struct view matrix);

/* The widest panel, of at most `columns`, that block_columns allows. */
int64_t panel_columns_allowed(int64_t columns);

/* Of two matrices that stream past the same blocks, the one to size the panels for. */
static inline struct view taller_staged(struct view a, struct view b)
{
    return a.is_staged && (!b.is_staged || a.rows >= b.rows) ? a : b;
}

#endif
