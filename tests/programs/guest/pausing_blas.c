/* Preloaded after Spillway: prints the elements of each block of C, and waits for a line. */
#include "product.h"

#include <dlfcn.h>

void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *lda, const double *b,
            const int *ldb, const double *beta, double *c, const int *ldc)
{
    __typeof__(dgemm_) *const real = (__typeof__(dgemm_) *)dlsym(RTLD_NEXT, "dgemm_");
    if ((long)*m * *n > 1000) { /* and not one of the small calls that probe a library */
        printf("%ld\nwaiting\n", (long)*m * *n);
        CHECK(getchar() == '\n');
    }
    real(transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
