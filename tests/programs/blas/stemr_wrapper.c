/*
 * Stands in for the library's dstemr. With STEMR=fails it fails, and with STEMR=multiplies it first
 * makes a product in Z, as a sub-driver might.
 */
#include "shim/blas/abi/words.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { N = 2, Z = 11, LDZ = 12, INFO = 20 };

void dstemr_(PARAMETERS(21, 2))
{
    const struct arguments *arguments = RECEIVED(21, 2);
    void *const *words = arguments->words;
    const char *manner = getenv("STEMR");
    if (manner && strcmp(manner, "fails") == 0) {
        *(int *)words[INFO] = 22;
        return;
    }
    double zero = 0, one = 1;
    int depth = 1, order = *(int *)words[N];
    double *factor = calloc((size_t)order, sizeof *factor);
    call_with((any_function *)dlsym(RTLD_DEFAULT, "dgemm_"),
              ARGUMENTS("N", "T", &order, &order, &depth, &one, factor, &order, factor, &order,
                        &zero, words[Z], words[LDZ]));
    free(factor);
    call_with((any_function *)dlsym(RTLD_NEXT, "dstemr_"), arguments);
}
