/* Every intercepted call comes here: it is forwarded whole or run in blocks, and recorded. */
#ifndef SPILLWAY_BLAS_DISPATCH_H
#define SPILLWAY_BLAS_DISPATCH_H

#include "shim/blas/abi/small.h"

/* Before main, once the options are read. */
void dispatch_start(void);

/* A call whose operands have fewer bytes than this is forwarded without a plan. */
uint64_t dispatch_small_bytes(void);

/* For a call that is made inside `outer`. `fallback` is as in binding_for_caller(). */
const struct binding *dispatch_binding(struct symbol *symbol, const void *caller,
                                       struct nesting outer, struct binding *fallback);

/* `frame` is that of the exported function. */
void dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller,
              const void *frame);

#endif
