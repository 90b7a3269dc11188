/* Which libraries do a routine's arithmetic when it runs in blocks. */
#ifndef SPILLWAY_BLAS_ABI_PROVIDERS_H
#define SPILLWAY_BLAS_ABI_PROVIDERS_H

#include "shim/blas/abi/binding.h"

/*
 * Given the definition that the caller would have reached, sets the binding's real routine, kernels
 * and probe, and records them.
 */
void providers_find(struct binding *binding, const struct symbol *symbol, struct definition own);

/* Whether an alias's definition is the routine. Any program may have a function called dgemm. */
bool provider_has_routine(const struct symbol *alias, struct definition definition);

enum { SYMBOL_NAME_BYTES = 32 };

struct symbol_name {
    char text[SYMBOL_NAME_BYTES];
};

/* The usual name of the symbol's routine, in another spelling. */
struct symbol_name symbol_respelled(const struct symbol *symbol, struct spelling spelling);

/* Keeps the definition's library loaded for good. */
void provider_keep(struct definition definition);

#endif
