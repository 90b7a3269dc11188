/* How a call would run under a budget: where its operands live, its blocks, and its disk traffic.
 */
#ifndef SPILLWAY_PLANNER_FORECAST_H
#define SPILLWAY_PLANNER_FORECAST_H

#include "planner/tiles.h"

#include <stddef.h>

enum operation {
    OPERATION_GEMM,
    OPERATION_GETRS,
    OPERATION_GETRF,
    OPERATION_GESV,
    OPERATION_POTRS,
    OPERATION_POTRF,
    OPERATION_POSV,
    OPERATION_COUNT
};

/* gemm is m by n by k. The others have a square matrix of order m, and n right-hand sides. */
struct call_problem {
    enum operation operation;
    char type; /* 's', 'd', 'c' or 'z' */
    uint64_t m, n, k;
    bool transposes_a;
    bool transposes_b;
    bool reads_c; /* beta is not 0 */
};

/* Sets the operation and type from a name such as "dgemm". False if there is no model of it. */
bool problem_from_name(const char *routine, struct call_problem *problem);
bool problem_has_rhs(const struct call_problem *problem);

/* The process, before it allocates the operands. */
struct conditions {
    struct budget_inputs inputs;
    uint64_t data_room_bytes; /* under RLIMIT_DATA, or UNBOUNDED */
    uint64_t threshold_bytes;
    uint64_t block_columns;   /* 0 if unset */
    uint64_t profile_columns; /* 0 if none; like the profile's workspace, for heap operands only */
    struct blas_cost blas;
    uint64_t transfer_bytes; /* buffers that a blocked call needs for spilled operands */
};

/* The defaults of every option, under `limit_bytes`. */
struct conditions conditions_under(uint64_t limit_bytes, uint64_t held_bytes, uint64_t threads);

struct forecast_operand {
    uint64_t rows, columns; /* as stored */
    uint64_t bytes;
    bool spilled;
};

struct traffic {
    uint64_t read_bytes;
    uint64_t written_bytes;
};

struct forecast {
    struct forecast_operand operands[3]; /* A, B and C, allocated in that order */
    size_t operand_count;
    uint64_t spilled_bytes;
    struct width_plan plan; /* of the first block */
    uint64_t blocks;        /* 1 with `whole` */
    uint64_t block_columns; /* the blocks are made even, so this may be less than the plan's */
    uint64_t tile_rows;
    uint64_t panel_depth; /* of the panels that stream past a block; 0 if none do */
    enum slicing slicing;
    bool whole;
    struct traffic traffic;
    struct traffic awaited; /* the part of it that no arithmetic hides */
    uint64_t requests;      /* for pieces of a product's columns */
};

/* The sizes must be at least 1. */
struct forecast forecast_call(const struct call_problem *problem,
                              const struct conditions *conditions);

#endif
