/* reentry cblas_dgemm|dgesv|dsytrs2 N: one call that the reference libraries pass on to the BLAS.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

void cblas_dgemm(int layout, int trans_a, int trans_b, int m, int n, int k, double alpha,
                 const double *a, int lda, const double *b, int ldb, double beta, double *c,
                 int ldc);
void dgesv_(const int *n, const int *sides, double *a, const int *lda, int *pivots, double *b,
            const int *ldb, int *info);
void dsytrs2_(const char *uplo, const int *n, const int *sides, double *a, const int *lda,
              const int *pivots, double *b, const int *ldb, double *work, int *info);

static void *zeros(size_t count)
{
    void *memory = calloc(count, sizeof(double));
    if (!memory)
        err(1, "calloc");
    return memory;
}

int main(int argc, char **argv)
{
    enum { ROW_MAJOR = 101, NO_TRANS = 111 };
    if (argc != 3)
        errx(2, "usage: reentry ROUTINE N");
    const int n = (int)strtol(argv[2], NULL, 10);
    const size_t count = (size_t)n * n;
    double *a = zeros(count), *b = zeros(count), *c = zeros(count);
    double *work = zeros(n);
    int *pivots = zeros(n), info = 0;
    for (int i = 0; i < n; i++)
        pivots[i] = i + 1;
    /* A is twice the identity, so each routine leaves B / 2 in C. */
    for (size_t i = 0; i < count; i++) {
        a[i] = i % (n + 1) == 0 ? 2 : 0;
        b[i] = c[i] = (double)i;
    }

    if (strcmp(argv[1], "cblas_dgemm") == 0)
        cblas_dgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, n, n, n, 0.25, a, n, b, n, 0, c, n);
    else if (strcmp(argv[1], "dgesv") == 0)
        dgesv_(&n, &n, a, &n, pivots, c, &n, &info);
    else
        dsytrs2_("U", &n, &n, a, &n, pivots, c, &n, work, &info);

    for (size_t i = 0; i < count; i++)
        if (info != 0 || c[i] != b[i] / 2)
            errx(1, "INFO is %d, and entry %zu is %g", info, i, c[i]);
    free(a);
    free(b);
    free(c);
    free(work);
    free(pivots);
    return 0;
}
