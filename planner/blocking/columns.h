/* Blocks of full columns, with a factor that is held beside them or streams past in panels. */
#ifndef SPILLWAY_PLANNER_COLUMNS_H
#define SPILLWAY_PLANNER_COLUMNS_H

#include "planner/blocking/tiles.h"

struct column_blocks {
    struct blas_cost blas;
    uint64_t rows;
    uint64_t columns; /* of all the blocks together; at least 1 */
    uint64_t element_bytes;
    uint64_t bytes_per_column;    /* 0 for blocks on the heap */
    uint64_t pinned_bytes;        /* what stays beside them */
    uint64_t factor_column_bytes; /* 0 unless a factor streams */
};

/* The size of each of the factor's two panels. They give way where that saves a block. */
uint64_t panel_bytes_plan(const struct column_blocks *blocks, uint64_t budget_bytes);

struct estimate column_blocks_estimate(const struct column_blocks *blocks, uint64_t panel_bytes);

/* The narrowest block that is worth a pass over the factor. */
uint64_t least_block_columns(const struct column_blocks *blocks);

/* The widest panel of columns of `column_bytes` that fits in `panel_bytes`; at least 1. */
uint64_t panel_columns(uint64_t panel_bytes, uint64_t column_bytes);

/* Whether the right-hand sides of a solve are few enough to stay in memory while A is factored. */
bool rhs_stay_resident(uint64_t rhs_bytes, uint64_t budget_bytes);

#endif
