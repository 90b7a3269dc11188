/* A "BLAS" called NAME, whose integer width can't be told. It only says what it was asked. */
#include <stdio.h>

#ifndef NAME
#define NAME "mock"
#endif

void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc, size_t length_a, size_t length_b)
{
    printf("%s %c%c %d %d %d, %g %g, %d %d %d, offsets %td %td, lengths %zu %zu\n", NAME, *trans_a,
           *trans_b, *m, *n, *k, *alpha, *beta, *lda, *ldb, *ldc, b - a, c - a, length_a, length_b);
}
