/*
 * A stub is a few instructions that lead a call to one definition of a routine, through dispatch().
 * It serves where no exported function of ours can: under one of MKL's other names, at the start of
 * a routine that is linked into the program, and in an address that the program looked up. Only
 * x86-64 has stubs. In both functions, `name` is one that symbol_from_name() knows.
 */
#ifndef SPILLWAY_BLAS_LINK_STUB_H
#define SPILLWAY_BLAS_LINK_STUB_H

#include <stdbool.h>
#include <stddef.h>

/* The address of a stub, or NULL if there are no more. The definition's library stays loaded. */
void *stub_for(const char *name, void *definition);

/* Writes a stub over the start of a function that no thread is in. False if it can't be done. */
bool stub_overwrite(char *function, size_t function_bytes, const char *name, void *definition);

#endif
