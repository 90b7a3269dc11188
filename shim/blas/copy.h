/* The BLAS's copy of a vector. It is never blocked or recorded, but tells the pager of a long
 * stride. */
#ifndef SPILLWAY_BLAS_COPY_H
#define SPILLWAY_BLAS_COPY_H

#include "shim/blas/abi/binding.h"

extern const struct routine copy_routine;

void copy_dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller);

#endif
