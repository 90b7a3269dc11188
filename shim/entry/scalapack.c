/* ScaLAPACK's LU, linear solve and Cholesky, in each precision. */
#include "shim/entry/internal.h"

#include "shim/scalapack/scalapack.h"

/* The numbers count its arguments, and those of them that are strings. */
#define SCALAPACK_SYMBOL(type, task, declared, hidden)                                             \
    EXPORTED void p##type##task##_(PARAMETERS(declared, hidden));                                  \
    void p##type##task##_(PARAMETERS(declared, hidden))                                            \
    {                                                                                              \
        static struct library_symbol symbol = {"p" #type #task "_", &element_##type, NULL};        \
        shim_ready();                                                                              \
        scalapack_dispatch(&symbol, TASK_##task, RECEIVED(declared, hidden),                       \
                           __builtin_return_address(0));                                           \
    }

#define SCALAPACK_SYMBOLS(type)                                                                    \
    SCALAPACK_SYMBOL(type, getrf, 8, 0)                                                            \
    SCALAPACK_SYMBOL(type, gesv, 12, 0)                                                            \
    SCALAPACK_SYMBOL(type, potrf, 7, 1)

SCALAPACK_SYMBOLS(s)
SCALAPACK_SYMBOLS(d)
SCALAPACK_SYMBOLS(c)
SCALAPACK_SYMBOLS(z)
