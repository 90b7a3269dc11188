/*
 * MKL has other names for each routine, such as dgemm and DGEMM, and its LAPACKE calls yet others.
 * We can't export these aliases, since any program may have a function or a variable called dgemm.
 * Instead, a reference that does lead to the routine is rebound to a stub.
 */
#ifndef SPILLWAY_BLAS_LINK_ALIASES_H
#define SPILLWAY_BLAS_LINK_ALIASES_H

#include <stdint.h>

/* Stands for the objects that are loaded now. 0 if their references have all been seen to. */
uint64_t aliases_pending(void);

/* The loader must have finished with those objects, as it has once a later dlsym() returns. */
void aliases_rebind(uint64_t pending);

/* A stub, if `name` is an alias and `definition` is the routine that it stands for. Else NULL. */
void *alias_stub(const char *name, void *definition);

#endif
