/* One exported function for every symbol in the table of routines. */
#include "shim/blas/dispatch.h"
#include "shim/blas/routines.h"
#include "shim/entry/exported.h"

#define DECLARE_ROUTINE(name, precisions, interfaces) extern const struct routine name##_routine;
ROUTINES(DECLARE_ROUTINE)

static inline void enter(struct symbol *symbol, const struct arguments *arguments,
                         const void *caller)
{
    if (!atomic_load_explicit(&symbol->for_everyone, memory_order_relaxed))
        shim_ready();
    dispatch(symbol, arguments, caller);
}

#define ROUTINE_SYMBOL(exported, name, type, convention, prefix, suffix)                           \
    EXPORTED void exported(ANY_PARAMETERS);                                                        \
    void exported(ANY_PARAMETERS)                                                                  \
    {                                                                                              \
        static struct symbol symbol = {#exported,                                                  \
                                       &name##_routine,                                            \
                                       &element_##type,                                            \
                                       CONVENTION_##convention,                                    \
                                       {prefix, suffix},                                           \
                                       NULL,                                                       \
                                       NULL};                                                      \
        const struct arguments arguments = ANY_ARGUMENTS;                                          \
        enter(&symbol, &arguments, __builtin_return_address(0));                                   \
    }

EVERY_ROUTINE_SYMBOL
