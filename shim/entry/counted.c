/* One exported function for every symbol in the table of counted routines. */
#include "shim/entry/describe.h"

#include "shim/blas/blas.h"

static __attribute__((noinline)) void enter(struct symbol *symbol,
                                            const struct arguments *arguments, const void *caller,
                                            const void *frame)
{
    if (!atomic_load_explicit(&symbol->for_everyone, memory_order_relaxed))
        shim_ready();
    counted_dispatch(symbol, arguments, caller, frame);
}

#define ROUTINE_SYMBOL(exported, its_name, type, convention, prefix, suffix, declared, hidden)     \
    EXPORTED void exported(PARAMETERS(declared, hidden));                                          \
    void exported(PARAMETERS(declared, hidden))                                                    \
    {                                                                                              \
        static struct symbol symbol;                                                               \
        const struct arguments *arguments = RECEIVED(declared, hidden);                            \
        if (!__atomic_load_n(&symbol.name, __ATOMIC_ACQUIRE))                                      \
            describe_symbol(&symbol, #exported, &its_name##_counted.routine, &element_##type,      \
                            CONVENTION_##convention, (struct spelling){prefix, suffix});           \
        enter(&symbol, arguments, CALLER, THIS_FRAME);                                             \
    }

#define ROW_SYMBOLS(name, PRECISIONS, NAMES, arguments, strings, ...)                              \
    PRECISIONS(NAMES, name, arguments, strings)

/* cppcheck can't paste an empty prefix, and clang-tidy would take minutes over the same code. */
#if defined(__CPPCHECK__) || defined(__clang_analyzer__)
ROUTINE_SYMBOL(dger_, ger, d, FORTRAN, "", "", 9, 0)
#else
COUNTED_ROUTINES(ROW_SYMBOLS)
#endif
