/* The exported symbols of the BLAS's copy. */
#include "shim/entry/internal.h"

#include "shim/blas/blas.h"

#define ROUTINE_SYMBOL(exported, name, type, convention, prefix, suffix, declared, hidden)         \
    EXPORTED void exported(PARAMETERS(declared, hidden));                                          \
    void exported(PARAMETERS(declared, hidden))                                                    \
    {                                                                                              \
        static struct symbol symbol = {#exported, &name##_routine, &element_##type,                \
                                       CONVENTION_##convention, .spelling = {prefix, suffix}};     \
        if (!atomic_load_explicit(&symbol.for_everyone, memory_order_relaxed))                     \
            shim_ready();                                                                          \
        copy_dispatch(&symbol, RECEIVED(declared, hidden), __builtin_return_address(0));           \
    }

#ifndef __CPPCHECK__ /* it can't paste an empty prefix */
ALL_PRECISIONS(LAPACK_NAMES, copy, 5, 0)
#endif
