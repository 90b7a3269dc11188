/*
 * exact gemm NN|NT|TN|TT M N K BETA, exact syrk UN|UT|LN|LT N N K BETA, or exact gesv N SIDES ZERO
 *
 * Calls that are too large to compare with a plain run. Entries are small integers, so that every
 * sum is exact. Each matrix has rows of padding, which must not change.
 */
#include <err.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void dsyrk_(const char *, const char *, const int *, const int *, const double *, const double *,
            const int *, const double *, double *, const int *);
void dgesv_(const int *, const int *, double *, const int *, int *, double *, const int *, int *);

enum { SEED_A, SEED_B, SEED_C, KINDS = 61 };

#define UNTOUCHED 1e30

static double noise(int seed, int i, int j)
{
    uint64_t mixed = ((uint64_t)i << 34 | (uint64_t)j << 2 | (uint64_t)seed) * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
    return (double)(mixed >> 60) - 8;
}

struct matrix {
    double *data;
    int rows, columns, leading;
};

static double *at(struct matrix matrix, int i, int j)
{
    return &matrix.data[(size_t)j * (size_t)matrix.leading + (size_t)i];
}

static struct matrix made(int rows, int columns, int padding)
{
    struct matrix matrix = {NULL, rows, columns, rows + padding};
    matrix.data = malloc((size_t)matrix.leading * (size_t)columns * sizeof *matrix.data);
    if (!matrix.data)
        errx(1, "no memory");
    return matrix;
}

/* `count` vectors along the depth, of only a few kinds, so that few sums cover the product. */
static struct matrix operand(int seed, int count, int depth, bool as_columns)
{
    const struct matrix matrix = as_columns ? made(depth, count, 3) : made(count, depth, 3);
    for (int j = 0; j < matrix.columns; j++)
        for (int i = 0; i < matrix.leading; i++)
            *at(matrix, i, j) = i >= matrix.rows ? NAN
                                : as_columns     ? noise(seed, j % KINDS, i)
                                                 : noise(seed, i % KINDS, j);
    return matrix;
}

static struct matrix result(int rows, int columns, int padding)
{
    const struct matrix matrix = made(rows, columns, padding);
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < matrix.leading; i++)
            *at(matrix, i, j) = i < rows ? noise(SEED_C, i, j) : UNTOUCHED;
    return matrix;
}

static void check_product(struct matrix c, int depth, int right_seed, double beta, char uplo)
{
    static double sums[KINDS][KINDS];
    for (int i = 0; i < KINDS; i++)
        for (int j = 0; j < KINDS; j++)
            for (int l = 0; l < depth; l++)
                sums[i][j] += noise(SEED_A, i, l) * noise(right_seed, j, l);
    for (int j = 0; j < c.columns; j++) {
        for (int i = 0; i < c.leading; i++) {
            double wanted = i < c.rows ? noise(SEED_C, i, j) : UNTOUCHED;
            if (i < c.rows && !(uplo == 'U' && i > j) && !(uplo == 'L' && i < j))
                wanted = sums[i % KINDS][j % KINDS] + beta * wanted;
            if (*at(c, i, j) != wanted)
                errx(1, "C(%d, %d) is %g, not %g", i, j, *at(c, i, j), wanted);
        }
    }
}

static void multiply(bool symmetric, const char *flags, int m, int n, int k, double beta)
{
    const double one = 1;
    const struct matrix a = operand(SEED_A, m, k, flags[symmetric] == 'T');
    const struct matrix b = operand(SEED_B, symmetric ? 1 : n, k, flags[1] == 'N');
    /* Only a result with no padding is written directly, so both kinds are tried. */
    const struct matrix c = result(m, n, beta < 0 ? 5 : 0);
    if (symmetric)
        dsyrk_(&flags[0], &flags[1], &n, &k, &one, a.data, &a.leading, &beta, c.data, &c.leading);
    else
        dgemm_(&flags[0], &flags[1], &m, &n, &k, &one, a.data, &a.leading, b.data, &b.leading,
               &beta, c.data, &c.leading);
    check_product(c, k, symmetric ? SEED_A : SEED_B, beta, (char)(symmetric ? flags[0] : '\0'));
    free(a.data);
    free(b.data);
    free(c.data);
}

/* The large entries lie far from the diagonal, so that every block swaps rows. */
static double coefficient(int order, int zero_column, int i, int j)
{
    if (j + 1 == zero_column)
        return 0;
    return noise(SEED_A, i, j) + (i == (j + order / 3) % order ? 10 * order : 0);
}

/* Column `zero_column`, counted from 1, is all zeroes. Then B has to stay as it was. */
static void solve(int order, int sides, int zero_column)
{
    const struct matrix a = made(order, order, 0);
    const struct matrix b = result(order, sides, 5);
    int *pivots = malloc((size_t)order * sizeof *pivots);
    for (int j = 0; j < order; j++)
        for (int i = 0; i < order; i++)
            *at(a, i, j) = coefficient(order, zero_column, i, j);
    int info = -1;
    dgesv_(&order, &sides, a.data, &a.leading, pivots, b.data, &b.leading, &info);
    if (info != zero_column)
        errx(1, "INFO is %d", info);
    for (int side = 0; side < sides; side++) {
        for (int i = 0; i < b.leading; i++) {
            const bool solved = info == 0 && i < order;
            double found = solved ? 0 : *at(b, i, side);
            for (int j = 0; solved && j < order; j++)
                found += coefficient(order, 0, i, j) * *at(b, j, side);
            if (!(fabs(found - (i < order ? noise(SEED_C, i, side) : UNTOUCHED)) < 1e-9))
                errx(1, "row %d of side %d gives %g", i, side, found);
        }
    }
    free(a.data);
    free(b.data);
    free(pivots);
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc == 5 && strcmp(argv[1], "gesv") == 0)
        solve(number(argv[2]), number(argv[3]), number(argv[4]));
    else if (argc == 7)
        multiply(strcmp(argv[1], "syrk") == 0, argv[2], number(argv[3]), number(argv[4]),
                 number(argv[5]), number(argv[6]));
    else
        errx(2, "see the top of exact.c for the arguments");
    return 0;
}
