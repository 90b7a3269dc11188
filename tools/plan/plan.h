/*
 * Predicts a call, for `spillway plan` and for a report's estimate, by running the library's own
 * decision and loops on a back end that only counts. It runs in the command, on one thread, and
 * touches no matrix.
 */
#ifndef SPILLWAY_PLAN_PLAN_H
#define SPILLWAY_PLAN_PLAN_H

#include "shim/blas/blas.h"
#include "shim/blas/schedule/schedule.h"

/* ---- plan.c ---- */

/* The subcommand. It gets its own name as argv[0], and returns the exit status. */
int command_plan(int argc, char **argv);

/* ---- description.c ---- */
/* Calls that are made up from a routine's name, its sizes and a few flags. */

/* A record and a `struct problem` give a call's sizes under the names m, n and k. */
enum size_role { SIZE_M, SIZE_N, SIZE_K, SIZE_ROLES };

/* A routine ignores what it has no parameter for. A flag of '\0' stands for N, L and L. */
struct call_description {
    const struct catalogue_entry *entry;
    uint64_t sizes[SIZE_ROLES]; /* each from 1 to 2^32 */
    char transposes[2], uplo, side;
    bool accumulates; /* beta is not 0 */
};

/* ---- forecast.c ---- */
/*
 * How a call would run under a budget: where its operands live, its tiles, and its disk traffic.
 * The answer comes from a dry run of the shim's own code, so it covers every routine in the table.
 */

/* The process, before it allocates the operands. block_columns and the profile are settings(). */
struct conditions {
    struct budget_inputs inputs;
    uint64_t data_room_bytes; /* under RLIMIT_DATA, or UNBOUNDED */
    uint64_t threshold_bytes;
    bool can_swap; /* what the process holds already is then taken to be fixed memory */
    struct blas_identity blas;
    struct machine speeds; /* the disk's if they are known, and any that replace the profile's */
};

/* The usual BLAS and the defaults of every option, under `limit_bytes`. */
struct conditions conditions_under(uint64_t limit_bytes, uint64_t held_bytes, uint32_t threads);

enum { FORECAST_OPERANDS = 6 };

struct forecast_operand {
    char name;              /* the first letter of LAPACK's */
    uint64_t rows, columns; /* as stored */
    uint64_t bytes;
    bool spilled; /* the call takes it from the disk */
    bool swapped; /* and it is on the heap, not in a pool */
};

struct forecast {
    struct forecast_operand operands[FORECAST_OPERANDS]; /* allocated in this order */
    size_t operand_count;
    uint64_t operand_bytes;
    uint64_t spilled_bytes;
    uint64_t disk_bytes; /* the most: any operand may be swapped while the others are filled */
    bool whole;
    struct width_plan plan; /* of the first block */
    struct tiling tiling;   /* its blocks are made even, so may be narrower than the plan's */
    uint64_t blocks;        /* in the first loop over the columns; 1 with `whole` */
    struct arithmetic arithmetic;
    struct disk_work disk;
    uint64_t pinned_bytes; /* the part of the reads that is used where it lies */
    uint64_t paged_bytes;  /* the part of the reads, and of the writes, that is left to the pager */
    uint64_t unmet_bytes; /* the least that blocks take. Unless it is 0, the traffic is not known */
};

enum forecast_result { FORECAST_MADE, FORECAST_BAD_FLAGS, FORECAST_TOO_LARGE, FORECAST_NO_MEMORY };

enum forecast_result forecast_call(const struct call_description *description,
                                   const struct conditions *conditions, struct forecast *forecast);

#endif
