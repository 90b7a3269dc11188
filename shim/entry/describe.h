#ifndef SPILLWAY_ENTRY_DESCRIBE_H
#define SPILLWAY_ENTRY_DESCRIBE_H

#include "shim/entry/internal.h"

/*
 * Fills in a symbol at its first call, or else every process would pay for relocating them all.
 * Threads that do so at once store the same values.
 */
static __attribute__((noinline)) void
describe_symbol(struct symbol *symbol, const char *name, const struct routine *routine,
                const struct element *element, enum convention convention, struct spelling spelling)
{
    symbol->routine = routine;
    symbol->element = element;
    symbol->convention = convention;
    symbol->spelling = spelling;
    __atomic_store_n(&symbol->name, name, __ATOMIC_RELEASE);
}

#endif
