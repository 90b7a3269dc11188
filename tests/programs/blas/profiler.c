/*
 * A profiler to preload. It forwards by RTLD_NEXT, and at exit prints the flops of the outermost
 * calls that it saw, in thirds, and how many products it saw at any depth.
 * With -DONLY_GEMM or -DONLY_GESV it wraps that one routine.
 */
#include <dlfcn.h>
#include <stdio.h>

static long thirds, products;
static int depth;

#define FORWARD(name, counted_thirds, ...)                                                         \
    do {                                                                                           \
        thirds += depth++ == 0 ? (counted_thirds) : 0;                                             \
        ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__);                                \
        depth--;                                                                                   \
    } while (0)

typedef const char *flag;
typedef const int *size;

__attribute__((destructor)) static void report(void)
{
    printf("%ld %ld\n", thirds, products);
}

#ifndef ONLY_GESV
void dgemm_(flag trans_a, flag trans_b, size m, size n, size k, void *alpha, void *a, size lda,
            void *b, size ldb, void *beta, void *c, size ldc)
{
    products++;
    FORWARD(dgemm_, 6L * *m * *n * *k, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c,
            ldc);
}
#endif

#ifndef ONLY_GEMM
void dgesv_(size n, size sides, void *a, size lda, int *pivots, void *b, size ldb, int *info)
{
    FORWARD(dgesv_, (2L * *n + 6L * *sides) * *n * *n, n, sides, a, lda, pivots, b, ldb, info);
}
#endif

#if !defined(ONLY_GEMM) && !defined(ONLY_GESV)
void cblas_dgemm(int order, int trans_a, int trans_b, int m, int n, int k, double alpha, void *a,
                 int lda, void *b, int ldb, double beta, void *c, int ldc)
{
    FORWARD(cblas_dgemm, 6L * m * n * k, order, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb,
            beta, c, ldc);
}

void dtrsm_(flag side, flag uplo, flag trans, flag diagonal, size m, size n, void *alpha, void *a,
            size lda, void *b, size ldb)
{
    FORWARD(dtrsm_, 3L * *m * *n * (*side == 'L' ? *m : *n), side, uplo, trans, diagonal, m, n,
            alpha, a, lda, b, ldb);
}

void dsyrk_(flag uplo, flag trans, size n, size k, void *alpha, void *a, size lda, void *beta,
            void *c, size ldc)
{
    FORWARD(dsyrk_, 3L * *n * *n * *k, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
}

void dgetrf_(size m, size n, void *a, size lda, int *pivots, int *info)
{
    FORWARD(dgetrf_, (3L * *m - *n) * *n * *n, m, n, a, lda, pivots, info);
}

void dgetrs_(flag trans, size n, size sides, void *a, size lda, int *pivots, void *b, size ldb,
             int *info)
{
    FORWARD(dgetrs_, 6L * *n * *n * *sides, trans, n, sides, a, lda, pivots, b, ldb, info);
}

void dpotrf_(flag uplo, size n, void *a, size lda, int *info)
{
    FORWARD(dpotrf_, 1L * *n * *n * *n, uplo, n, a, lda, info);
}

void dposv_(flag uplo, size n, size sides, void *a, size lda, void *b, size ldb, int *info)
{
    FORWARD(dposv_, (*n + 6L * *sides) * *n * *n, uplo, n, sides, a, lda, b, ldb, info);
}
#endif
