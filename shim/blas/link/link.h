/*
 * The ways into the dispatcher other than our exported symbols: a library's other names, routines
 * that are linked into the program, and addresses from dlsym(). This folder owns the stubs, which
 * last for good. Making one may ask the loader, so never under a lock.
 */
#ifndef SPILLWAY_BLAS_LINK_LINK_H
#define SPILLWAY_BLAS_LINK_LINK_H

#include "shim/blas/blas.h"

/* ---- aliases.c ---- */
/*
 * MKL has other names for each routine, such as dgemm and DGEMM, and its LAPACKE calls yet others.
 * We can't export these aliases, since any program may have a function or a variable called dgemm.
 * Instead, a reference that does lead to the routine is rebound to a stub.
 */

/* Stands for the objects that are loaded now. 0 if their references have all been seen to. */
uint64_t aliases_pending(void);

/* The loader must have finished with those objects, as it has once a later dlsym() returns. */
void aliases_rebind(uint64_t pending);

/* A stub, if `name` is an alias and `definition` is the routine that it stands for. Else NULL. */
void *alias_stub(const char *name, void *definition);

/* ---- static_blas.c ---- */
/* A BLAS or LAPACK that is linked into the program. Its calls never pass the loader. */

/*
 * For the option `blas`, before main: loads the substitute, and writes a stub that leads there over
 * the start of each routine in the program's memory. It warns of those that it leaves alone.
 */
void static_blas_redirect(void);

/* ---- stub.c ---- */
/*
 * A stub is a few instructions that lead a call to one definition of a routine, through dispatch().
 * It serves where no exported function of ours can: under one of MKL's other names, at the start of
 * a routine that is linked into the program, and in an address that the program looked up. Only
 * x86-64 has stubs. A stub's `name` must be one that symbol_from_name() knows.
 */

/* The address of a stub, or NULL if there are no more. The definition's library stays loaded. */
void *stub_for(const char *name, void *definition);

/* ---- symbol_names.c ---- */
/* Which routine a symbol's name stands for. */

/*
 * For a name of a BLAS or LAPACK routine that we intercept, such as dgemm_, scipy_cblas_dgemm64_ or
 * DGEMM, describes the symbol and gives its entry. Otherwise NULL. The symbol keeps `name`.
 */
const struct catalogue_entry *symbol_from_name(const char *name, struct symbol *symbol);

/* A BLAS gives xerbla its routines' names, padded to six characters. They outlast `strip`. */
bool holds_blas_names(bool (*holds_text)(const void *where, const char *text), const void *where);

#endif
