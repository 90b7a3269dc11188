/* Calls dgemm_ once, as Fortran would. With -DWEAK, only if the symbol is there. */
#include <stdio.h>

enum { ORDER = 200 };

#ifdef WEAK
__attribute__((weak))
#endif
void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc, size_t length_a, size_t length_b);

int main(void)
{
    static double matrices[3][ORDER * ORDER];
    const int order = ORDER;
    const double alpha = 2, beta = 3;
#ifdef WEAK
    if (!dgemm_)
        return puts("no BLAS") < 0;
#endif
    dgemm_("No transpose", "Transpose", &order, &order, &order, &alpha, matrices[0], &order,
           matrices[1], &order, &beta, matrices[2], &order, 12, 9);
    return 0;
}
