#include "tools/cli/internal.h"

#include "shim/blas/abi/abi.h"

#include <stdlib.h>
#include <string.h>

#define ROUTINE_SYMBOL(symbol, ...) #symbol,
static const char *symbols[] = {EVERY_ROUTINE_SYMBOL};
#define SYMBOL_COUNT (sizeof symbols / sizeof *symbols)

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool is_intercepted_routine(const char *symbol)
{
    static bool sorted;
    if (!sorted)
        qsort(symbols, SYMBOL_COUNT, sizeof *symbols, compare_names);
    sorted = true;
    return bsearch(&symbol, symbols, SYMBOL_COUNT, sizeof *symbols, compare_names) != NULL;
}
