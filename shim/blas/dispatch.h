/* Every intercepted call comes here: it is forwarded whole or run in blocks, and recorded. */
#ifndef SPILLWAY_BLAS_DISPATCH_H
#define SPILLWAY_BLAS_DISPATCH_H

#include "shim/blas/abi/binding.h"

/* Before main, once the options are read. */
void dispatch_start(void);

/* A call whose operands have fewer bytes than this is forwarded without a plan. */
uint64_t dispatch_small_bytes(void);

/* `frame` is that of the exported function. */
void dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller,
              const void *frame);

#endif
