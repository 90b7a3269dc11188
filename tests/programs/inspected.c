/* A program for the command to look into. Each macro adds one thing to be found. */
#include <stdio.h>

#ifdef LARGE_BSS
static volatile char array[300 << 20];
#endif

#ifdef CALLS_BLAS
void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);
#endif

#ifdef PRIVATE_BLAS
__attribute__((visibility("hidden"), used)) void dtrsm_(void)
{
}
#endif

int main(void)
{
    double answer = 9;
#ifdef LARGE_BSS
    answer += array[sizeof array - 1];
#endif
#ifdef CALLS_BLAS
    const int one = 1;
    const double three = 3;
    dgemm_("N", "N", &one, &one, &one, &(double){1}, &three, &one, &three, &one, &(double){0},
           &answer, &one);
#endif
    printf("%g\n", answer);
    return 0;
}
