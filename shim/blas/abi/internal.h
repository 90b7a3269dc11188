/* What the files of shim/blas/abi share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_BLAS_ABI_INTERNAL_H
#define SPILLWAY_BLAS_ABI_INTERNAL_H

#include "shim/blas/abi/abi.h"

/* ---- providers.c ---- */

/*
 * Given the definition that the caller would have reached, sets the binding's real routine, kernels
 * and probe, and records them.
 */
void providers_find(struct binding *binding, const struct symbol *symbol, struct definition own);

#endif
