#include "tools/command/intercepted.h"

#include <string.h>

bool is_intercepted_routine(const char *symbol)
{
    static const char *const symbols[] = {"dgemm_", "dgetrs_"};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        if (strcmp(symbol, symbols[i]) == 0)
            return true;
    }
    return false;
}
