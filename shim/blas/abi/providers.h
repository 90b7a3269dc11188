/* Which libraries do a routine's arithmetic when it runs in blocks. */
#ifndef SPILLWAY_BLAS_ABI_PROVIDERS_H
#define SPILLWAY_BLAS_ABI_PROVIDERS_H

#include "shim/blas/abi/binding.h"

/* Sets the binding's kernels and probe, given the symbol's real definition, and records them. */
void providers_find(struct binding *binding, const struct symbol *symbol, struct definition real);

/* Keeps the definition's library loaded for good. */
void provider_keep(struct definition definition);

#endif
