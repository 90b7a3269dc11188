/* Solves a system through LAPACKE in both orders of storage. SOLVE names the function. */
#include <math.h>
#include <stdio.h>

enum { ORDER = 300, ROW_MAJOR = 101, COLUMN_MAJOR = 102 };

#ifndef SOLVE
#define SOLVE LAPACKE_dgesv
#define INTEGER int
#endif

INTEGER SOLVE(int layout, INTEGER n, INTEGER sides, double *a, INTEGER lda, INTEGER *pivots,
              double *b, INTEGER ldb);

static double a[ORDER * ORDER];

/* The solution is 0, 1, 2 and so on. */
static double error_in(int layout)
{
    double b[ORDER] = {0};
    INTEGER pivots[ORDER];
    for (int i = 0; i < ORDER; i++) {
        for (int j = 0; j < ORDER; j++) {
            const double entry = 1.0 / (1 + i + 2 * j) + ((i + 1) % ORDER == j);
            a[layout == ROW_MAJOR ? i * ORDER + j : j * ORDER + i] = entry;
            b[i] += entry * j;
        }
    }
    double error =
        (double)SOLVE(layout, ORDER, 1, a, ORDER, pivots, b, layout == ROW_MAJOR ? 1 : ORDER);
    for (int i = 0; i < ORDER; i++)
        error = fabs(error) + fabs(b[i] - i);
    return error;
}

int main(void)
{
    puts(error_in(ROW_MAJOR) + error_in(COLUMN_MAJOR) < 1e-6 ? "solved" : "wrong");
    return 0;
}
