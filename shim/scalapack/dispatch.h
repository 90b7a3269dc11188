/* Every intercepted ScaLAPACK call comes here: it is forwarded whole or run in blocks. */
#ifndef SPILLWAY_SCALAPACK_DISPATCH_H
#define SPILLWAY_SCALAPACK_DISPATCH_H

#include "shim/scalapack/request.h"

void scalapack_dispatch(struct library_symbol *symbol, enum task task,
                        const struct arguments *arguments, const void *caller);

#endif
