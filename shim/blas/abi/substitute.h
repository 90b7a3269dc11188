/* The substitute: the library that the option `blas` puts in place of the program's own. */
#ifndef SPILLWAY_BLAS_ABI_SUBSTITUTE_H
#define SPILLWAY_BLAS_ABI_SUBSTITUTE_H

#include "shim/loader/blas_probe.h"

/* Loads it once, if the option is set. If it can't serve, this explains and ends the process. */
void substitute_load(void);
bool substitute_is_loaded(void);

/* In the library or its dependencies. None if it is not loaded. */
struct definition substitute_find(const char *name);

/*
 * How it spells the routines that can stand in for those of this spelling and width of integers.
 * The first is for use before main, and ends the process if it has none. The second warns once and
 * gives NULL, as it does for a width of 0, which is an unknown one.
 */
const struct spelling *substitute_require(struct spelling spelling, uint32_t integer_bytes);
const struct spelling *substitute_spelling(struct spelling spelling, uint32_t integer_bytes);

/* Has it report bad arguments to the program's handler, which is called `name`. */
void substitute_report_to(const char *name, void *handler);

#endif
