/* Wraps the library's two solvers by divide and conquer, and spoils their results. */
#include "shim/blas/abi/words.h"

#include <dlfcn.h>
#include <stdio.h>

enum { DIAGONAL_OF_STEDC = 2, INFO_OF_STEDC = 10, DIAGONAL_OF_BDSDC = 3, INFO_OF_BDSDC = 13 };

static void fail(const char *name, const struct arguments *arguments, size_t diagonal, size_t info)
{
    call_with((any_function *)dlsym(RTLD_NEXT, name), arguments);
    fprintf(stderr, "%s fails\n", name);
    *(double *)arguments->words[diagonal] = 99;
    *(int *)arguments->words[info] = 1;
}

void dstedc_(PARAMETERS(11, 1))
{
    fail("dstedc_", RECEIVED(11, 1), DIAGONAL_OF_STEDC, INFO_OF_STEDC);
}

void dbdsdc_(PARAMETERS(14, 2))
{
    fail("dbdsdc_", RECEIVED(14, 2), DIAGONAL_OF_BDSDC, INFO_OF_BDSDC);
}
