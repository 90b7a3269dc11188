/*
 * Finds the width of a routine's integers by calling it. A program holds only the routines that it
 * uses, so there may be no isamax to ask. The calls are made in a copy of the process, where a
 * function that merely has a routine's name can crash without harm.
 */
#ifndef SPILLWAY_BLAS_LINK_WIDTH_TRIAL_H
#define SPILLWAY_BLAS_LINK_WIDTH_TRIAL_H

#include "shim/blas/abi/arguments.h"
#include "shim/blas/catalogue.h"

struct width_trial {
    const struct catalogue_entry *entry;
    enum convention convention;
    any_function *function;
    uint32_t integer_bytes; /* the result: 4 or 8, or 0 if it did not behave as the routine does */
};

/* `trials` must be in shared memory. `prepare`, unless it is NULL, runs in the copy first. */
void width_trials_run(struct width_trial *trials, size_t count, any_function *prepare);

#endif
