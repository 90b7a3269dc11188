/* The widest column block that a budget can pay for. */
#ifndef SPILLWAY_PLANNER_WIDTH_H
#define SPILLWAY_PLANNER_WIDTH_H

#include "planner/budget/budget.h"

#include <stdbool.h>

struct estimate {
    uint64_t fixed_bytes; /* streamed panels and the BLAS's own workspace */
    uint64_t result_bytes_per_column;
    uint64_t temporary_bytes_per_column;
    uint64_t reusable_bytes_per_column;
    uint64_t packing_bytes_per_column;
    uint64_t packing_cap_bytes; /* packing stops growing here; 0 if it never does */
};

struct width_request {
    struct estimate estimate;
    uint64_t columns_left;
    uint64_t block_columns;   /* the option; 0 if unset */
    uint64_t profile_columns; /* a profile's preferred width; 0 if none */
    uint64_t earlier_columns; /* the shrink-only maximum; 0 if none */
};

/* Replaying width_plan() on `budget` and `request` gives the same plan. */
struct width_plan {
    struct budget budget;
    struct width_request request;
    uint64_t columns;
    uint64_t workspace_bytes;
    uint64_t process_peak_bytes;
    uint64_t policy_shortfall_bytes;
    uint64_t hard_shortfall_bytes;
    enum constraint limited_by;
};

uint64_t estimate_bytes(const struct estimate *estimate, uint64_t columns);

/* The part of that which the BLAS takes for packing. */
uint64_t estimate_packing_bytes(const struct estimate *estimate, uint64_t columns);

/*
 * The budget for a block that follows others of its pass. Our own threads make the budget sag a
 * little once a call has begun, and a slightly narrower block can cost a whole further pass over
 * the disk. So the reserve lends up to 1 MiB.
 */
struct budget budget_for_later_block(struct budget budget);

/* False if fewer than one column is left. */
bool width_plan(const struct budget *budget, const struct width_request *request,
                struct width_plan *plan);

#endif
