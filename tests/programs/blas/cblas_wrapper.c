/* Wraps CBLAS's products and solves, and nothing of Fortran's. */
#include "shim/blas/abi/words.h"

#include <dlfcn.h>

#define WRAP(name)                                                                                 \
    void cblas_##name(PARAMETERS(13, 1))                                                           \
    {                                                                                              \
        call_with((any_function *)dlsym(RTLD_NEXT, "cblas_" #name), RECEIVED(13, 1));              \
    }
#define WRAP_ALL(name) WRAP(s##name) WRAP(d##name) WRAP(c##name) WRAP(z##name)

WRAP_ALL(gemm)
WRAP_ALL(syrk)
WRAP_ALL(trsm)
WRAP(cherk)
WRAP(zherk)
