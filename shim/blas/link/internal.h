/* What the files of shim/blas/link share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_BLAS_LINK_INTERNAL_H
#define SPILLWAY_BLAS_LINK_INTERNAL_H

#include "shim/blas/link/link.h"

/* ---- stub.c ---- */

/* Writes stub_for()'s stub over the start of a function that no thread is in. False on failure. */
bool stub_overwrite(char *function, size_t function_bytes, const char *name, void *definition);

/* ---- symbol_names.c ---- */

/* How many words a call passes, the hidden ones included. */
size_t symbol_words(const struct symbol *symbol, const struct catalogue_entry *entry);

/* ---- width_trial.c ---- */
/*
 * Finds the width of a routine's integers by calling it. A program holds only the routines that it
 * uses, so there may be no isamax to ask. The calls are made in a copy of the process, where a
 * function that merely has a routine's name can crash without harm.
 */

struct width_trial {
    const struct catalogue_entry *entry;
    enum convention convention;
    any_function *function;
    uint32_t integer_bytes; /* the result: 4 or 8, or 0 if it did not behave as the routine does */
};

/* `trials` must be in shared memory. `prepare`, unless it is NULL, runs in the copy first. */
void width_trials_run(struct width_trial *trials, size_t count, any_function *prepare);

#endif
