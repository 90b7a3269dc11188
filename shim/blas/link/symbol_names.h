/* Which routine a symbol's name stands for. */
#ifndef SPILLWAY_BLAS_LINK_SYMBOL_NAMES_H
#define SPILLWAY_BLAS_LINK_SYMBOL_NAMES_H

#include "shim/blas/abi/binding.h"
#include "shim/blas/catalogue.h"

/*
 * For a name of a BLAS or LAPACK routine that we intercept, such as dgemm_, scipy_cblas_dgemm64_ or
 * DGEMM, describes the symbol and gives its entry. Otherwise NULL. The symbol keeps `name`.
 */
const struct catalogue_entry *symbol_from_name(const char *name, struct symbol *symbol);

/* How many words a call passes, the hidden ones included. */
size_t symbol_words(const struct symbol *symbol, const struct catalogue_entry *entry);

/* A BLAS gives xerbla its routines' names, padded to six characters. They outlast `strip`. */
bool holds_blas_names(bool (*holds_text)(const void *where, const char *text), const void *where);

#endif
