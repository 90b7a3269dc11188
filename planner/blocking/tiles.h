/* Block and panel shapes for operands that live on disk, and the traffic that they cause. */
#ifndef SPILLWAY_PLANNER_TILES_H
#define SPILLWAY_PLANNER_TILES_H

#include "planner/blocking/machine.h"
#include "planner/blocking/padding.h"
#include "planner/blocking/width.h"

/* Tiles stay at least this large, whatever the budget, unless an option asks for less. */
#define TILE_FLOOR 256

/* Smaller blocks would read what streams past them again for almost no work. */
#define LEAST_BLOCK_BYTES (4 * MIB)

/* How a BLAS copies its operands before it multiplies. All zeroes if that takes no memory. */
struct blas_packing {
    uint64_t depth;             /* elements of each column of B */
    uint64_t bytes_per_thread;  /* if it packs every column, into buffers of this size */
    uint64_t length_per_thread; /* if it packs panels of this length, from B or from A */
};

/* What a BLAS takes for itself. */
struct blas_cost {
    uint64_t fixed_bytes;
    uint64_t packing_depth;     /* elements of each column that it packs at once */
    uint64_t packing_cap_bytes; /* the size of its buffers, or 0 if `packed_columns` sets that */
    uint64_t packed_columns;    /* the most that it packs at once */
    uint64_t packed_rows;       /* it may pack this many rows of A, to the same depth */
};

/* For a result with at most `rows` rows. */
struct blas_cost blas_cost_of(struct blas_packing packing, uint64_t threads,
                              uint64_t workspace_bytes_per_thread, uint64_t rows);

/* With no slack, the least growth in RSS would narrow the blocks and add a pass. */
uint64_t budget_less_slack(uint64_t budget_bytes);

/* A budget that is just a number. */
struct budget budget_of_bytes(uint64_t bytes);

/* The size of the fewest equal parts, none above `most`, that cover `total`. */
uint64_t even_part(uint64_t total, uint64_t most);

/* The plan's width, made even and at least `least_columns`, unless an option asked for it. */
uint64_t block_width(const struct width_plan *plan, uint64_t least_columns);

struct operand_traits {
    bool spilled;
    bool transposed;
    uint64_t span_bytes; /* what it takes to hold the operand where it lies */
};

/* C (m by n) := op(A) (m by k) * op(B) (k by n), plus C if `reads_c`. */
struct product_shape {
    uint64_t m, n, k;
    char type; /* 's', 'd', 'c' or 'z' */
    struct operand_traits a, b, c;
    bool reads_c;
};

/*
 * An operand whose stored columns run along the depth needs deep panels, or it is read in slivers.
 * To leave room for those, the other operand's panels can come in slices.
 */
enum slicing { SLICING_NONE, SLICING_A_BY_DEPTH, SLICING_B_BY_DEPTH, SLICING_B_BY_COLUMNS };

/* As in the JSON of `spillway plan`. */
const char *slicing_name(enum slicing slicing);

struct product_tiles {
    uint64_t rows;  /* of a tile of C */
    uint64_t depth; /* of the panels that stream past it */
    enum slicing slicing;
    uint64_t slice; /* the most depth, or columns, in one */
    enum padding_unit c_padding;
    bool pins_a; /* the whole operand stays resident */
    bool pins_b;
    bool overlaps_c;          /* two tiles of C take turns, so that one moves while one computes */
    struct estimate estimate; /* for width_plan() */
    uint64_t columns;         /* the width that the traffic below assumes */
    uint64_t read_bytes;
    uint64_t written_bytes;
    uint64_t awaited_read_bytes; /* of those two, what no arithmetic hides */
    uint64_t awaited_written_bytes;
    uint64_t requests; /* for pieces of columns; long runs are not counted */
};

/*
 * The tiles that cost the machine least time within `budget_bytes`. `widest` is block_columns, or
 * 0. m and n are at least 1.
 */
struct product_tiles product_tiles_plan(const struct product_shape *shape, struct blas_cost blas,
                                        const struct machine *machine, uint64_t budget_bytes,
                                        uint64_t widest);

/*
 * The cost of a block of full columns, with `fixed_bytes` of panels or held factors beside it.
 * `result_bytes_per_column` is 0 for a block on the heap.
 */
struct estimate column_block_estimate(struct blas_cost blas, uint64_t rows, uint64_t element_bytes,
                                      uint64_t result_bytes_per_column, uint64_t fixed_bytes);

#endif
