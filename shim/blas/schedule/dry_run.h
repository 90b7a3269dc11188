/*
 * A dry run takes a call through the real decision and the real blocked loops, and only counts.
 * Its operands have addresses but no memory. No kernel is called and nothing is read or written.
 *
 * So that it stays quick at any size, one round of a long loop stands for several, and what that
 * round moves is counted once for each of them.
 */
#ifndef SPILLWAY_BLAS_SCHEDULE_DRY_RUN_H
#define SPILLWAY_BLAS_SCHEDULE_DRY_RUN_H

#include "planner/predict.h"
#include "planner/tiles.h"
#include "shim/transfer/transfer.h"

/* These lie above what a process can map, so a loop that touches an entry fails at once. */
#define DRY_WORKSPACE_ADDRESS (UINT64_C(1) << 57)
#define DRY_SPARES_ADDRESS (UINT64_C(3) << 56)
#define DRY_OPERANDS_ADDRESS (UINT64_C(1) << 58)

/* Blocks of full columns, and the panels beside them, are merged until there are this many. */
enum { DRY_MOST_PARTS = 256 };

/* How a blocked call is cut. */
struct tiling {
    uint64_t rows;
    uint64_t columns;
    uint64_t panel_depth; /* of the panels that stream past a tile; 0 if none do */
    enum slicing slicing;
};

/* Set `inputs` and `speeds`, and leave the rest zero. */
struct dry_run {
    struct budget_inputs inputs; /* they hold for the whole call */
    struct machine speeds;       /* as in struct conditions */
    uint64_t block_repeats;      /* how many more times a transfer of the result counts */
    uint64_t panel_repeats;      /* and one of a streamed panel */
    bool hides_panels;           /* the block has enough arithmetic to outlast their loading */
    struct traffic staged;
    struct traffic awaited; /* the part of it that no arithmetic hides */
    uint64_t pinned_bytes;
    uint64_t paged_bytes;   /* the spilled operands of sub-drivers */
    uint64_t spare_bytes;   /* all that were taken */
    uint64_t unmet_bytes;   /* the least that blocks take, if the call runs whole for want of it */
    struct width_plan plan; /* these two are of the first block */
    struct tiling tiling;
    struct product_tiles product; /* all zeroes unless the call is a product */
};

void dry_run_count(struct dry_run *dry, const struct transfer *transfer, bool is_result);

/*
 * How many rounds of a loop `round` stands for, if about `samples` of them are to be run. It is 1
 * if `dry` is NULL, and for the rounds at each end, which reuse panels or are short. It is always
 * odd, so that loops which run back and forth still alternate.
 */
int64_t dry_run_stride(const struct dry_run *dry, int64_t round, int64_t rounds, int64_t samples);

/* How many parts of `width` out of `total` are taken as one. It is 1 if `dry` is NULL. */
int64_t dry_run_merged_parts(const struct dry_run *dry, int64_t width, int64_t total);

#endif
