/*
 * A BLAS, with -DLIBRARY, whose dgemm waits for a thread that calls dgemm_ again, as a library of
 * tasks would; and otherwise a program whose one call leaves that thread no room.
 */
#include "product.h"

#ifdef LIBRARY
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

static void *help(void *unused)
{
    for (int call = 0; call < 3; call++)
        multiply_and_check(1800, 1800, 1, 1800);
    return unused;
}

void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *lda, const double *b,
            const int *ldb, const double *beta, double *c, const int *ldc)
{
    static atomic_flag was_helped = ATOMIC_FLAG_INIT;
    __typeof__(dgemm_) *const real = (__typeof__(dgemm_) *)dlsym(RTLD_NEXT, "dgemm_");
    pthread_t helper;
    if ((long)*m * *n > 1000 && !atomic_flag_test_and_set(&was_helped))
        CHECK(pthread_create(&helper, NULL, help, NULL) == 0 && pthread_join(helper, NULL) == 0);
    real(transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
#else
int main(void)
{
    multiply_and_check(3000, 3000, 1, 3000);
    return 0;
}
#endif
