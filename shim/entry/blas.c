/* One exported function for every symbol in the table of routines. */
#include "shim/entry/describe.h"

#include "shim/blas/blas.h"
#include "shim/blas/routines/routines.h"

#define DECLARE_ROUTINE(name, ...) extern const struct routine name##_routine;
ROUTINES(DECLARE_ROUTINE)

#define NUMBER_ROW(name, ...) ROW_##name,
enum { ROUTINES(NUMBER_ROW) };

static inline void enter(struct symbol *symbol, const struct arguments *arguments,
                         const void *caller, const void *frame)
{
    if (!atomic_load_explicit(&symbol->for_everyone, memory_order_relaxed))
        shim_ready();
    dispatch(symbol, arguments, caller, frame);
}

/* The dialect that a symbol's name suggests. */
#define USUAL_DIALECT(type, convention, suffix)                                                    \
    ((struct dialect){.element = &(const struct element){ELEMENT_TRAITS_##type},                   \
                      .by_value = CONVENTION_##convention == CONVENTION_CBLAS,                     \
                      .wide_integers = sizeof(suffix) > 1})

#define ROUTINE_SYMBOL(exported, its_name, type, convention, prefix, suffix, declared, hidden)     \
    EXPORTED void exported(PARAMETERS(declared, hidden));                                          \
    __attribute__((flatten)) void exported(PARAMETERS(declared, hidden))                           \
    {                                                                                              \
        static struct symbol symbol;                                                               \
        if (ROW_##its_name == ROW_gemm &&                                                          \
            forward_small_gemm(&symbol, USUAL_DIALECT(type, convention, suffix),                   \
                               RECEIVED(declared, hidden), THIS_FRAME))                            \
            return;                                                                                \
        if (!__atomic_load_n(&symbol.name, __ATOMIC_ACQUIRE))                                      \
            describe_symbol(&symbol, #exported, &its_name##_routine, &element_##type,              \
                            CONVENTION_##convention, (struct spelling){prefix, suffix});           \
        enter(&symbol, RECEIVED(declared, hidden), __builtin_return_address(0), THIS_FRAME);       \
    }

EVERY_ROUTINE_SYMBOL
