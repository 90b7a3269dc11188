/* Stands in for the library's two solvers by divide and conquer, and fails as they might. */
#include "shim/blas/abi/words.h"

#include <stdio.h>

enum { DIAGONAL_OF_STEDC = 2, INFO_OF_STEDC = 10, DIAGONAL_OF_BDSDC = 3, INFO_OF_BDSDC = 13 };

static void fail(const char *name, double *diagonal, int *info)
{
    fprintf(stderr, "%s fails\n", name);
    *diagonal = 99;
    *info = 1;
}

void dstedc_(PARAMETERS(11, 1))
{
    void *const *words = RECEIVED(11, 1)->words;
    fail("dstedc", words[DIAGONAL_OF_STEDC], words[INFO_OF_STEDC]);
}

void dbdsdc_(PARAMETERS(14, 2))
{
    void *const *words = RECEIVED(14, 2)->words;
    fail("dbdsdc", words[DIAGONAL_OF_BDSDC], words[INFO_OF_BDSDC]);
}
