/* one_call dgemm M N K, or one_call dgesv|dposv ORDER SIDES: allocates, fills, calls and checks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void dgesv_(const int *, const int *, double *, const int *, int *, double *, const int *, int *);
void dposv_(const char *, const int *, const int *, double *, const int *, double *, const int *,
            int *);

static double *filled(int rows, int columns, double value)
{
    const size_t count = (size_t)rows * (size_t)columns;
    double *matrix = malloc(count * sizeof *matrix);
    if (!matrix)
        abort();
    for (size_t i = 0; i < count; i++)
        matrix[i] = value;
    return matrix;
}

static int differs(double *result, int rows, int columns, double wanted)
{
    int wrong = 0;
    for (size_t i = 0; i < (size_t)rows * (size_t)columns; i++)
        wrong |= !(fabs(result[i] - wanted) < 1e-9);
    free(result);
    return wrong;
}

static int multiply(int m, int n, int k)
{
    double *a = filled(m, k, 1);
    double *b = filled(k, n, 2);
    double *c = filled(m, n, 0);
    dgemm_("N", "N", &m, &n, &k, &(double){1}, a, &m, b, &k, &(double){0}, c, &m);
    free(a);
    free(b);
    return differs(c, m, n, 2.0 * k);
}

/* Each row sums to 2n. For LU the large entries lie off the diagonal, so that rows are swapped. */
static int solve(int pivoted, int n, int sides)
{
    double *a = filled(n, n, 1);
    double *b = filled(n, sides, 2.0 * n);
    int *pivots = malloc((size_t)n * sizeof *pivots);
    int info = 0;
    for (size_t j = 0; j < (size_t)n; j++)
        a[j * (size_t)n + (j + (size_t)pivoted) % (size_t)n] += n;
    if (pivoted)
        dgesv_(&n, &sides, a, &n, pivots, b, &n, &info);
    else
        dposv_("L", &n, &sides, a, &n, b, &n, &info);
    free(a);
    free(pivots);
    return differs(b, n, sides, 1) || info != 0;
}

int main(int argc, char **argv)
{
    int sizes[3] = {1, 1, 1};
    for (int i = 0; i < 3 && i + 2 < argc; i++)
        sizes[i] = (int)strtol(argv[i + 2], NULL, 10);
    if (strcmp(argv[1], "dgemm") == 0)
        return multiply(sizes[0], sizes[1], sizes[2]);
    return solve(strcmp(argv[1], "dgesv") == 0, sizes[0], sizes[1]);
}
