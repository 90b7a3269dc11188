/* Products that share an operand: with another call, or with their own result. */
#include "product.h"

/* A is the first 16 MiB of a matrix that is ten times as large, and so was written long ago. */
static void multiply_by_old_columns(int calls)
{
    enum { ROWS = 2048, DEPTH = 1024, COLUMNS = 10 * DEPTH, WIDTH = 4 };
    double *matrix = doubles(ROWS, COLUMNS);
    for (long i = 0; i < (long)ROWS * COLUMNS; i++)
        matrix[i] = (double)(i % ROWS % 7 + 1);
    struct product product = {.m = ROWS, .n = WIDTH, .k = DEPTH, .ldc = ROWS, .a = matrix};
    product.b = doubles(DEPTH, WIDTH);
    product.c = doubles(ROWS, WIDTH);
    for (long i = 0; i < (long)DEPTH * WIDTH; i++)
        product.b[i] = (double)(i / DEPTH % 5 + 1);
    for (long i = 0; i < (long)ROWS * WIDTH; i++)
        product.c[i] = (double)i;
    while (product.calls < calls) {
        product_add(&product);
        usleep(60000); /* so that the governor always looks while A is not pinned */
    }
    CHECK(product_is_right(&product));
    product_free(&product);
}

static void once(void)
{
    multiply_by_old_columns(1);
}

static void four_times(void)
{
    multiply_by_old_columns(4);
}

/* The BLAS forbids C := A * C. Its answer depends on the order of the work, so it is printed. */
static void result_is_an_input(void)
{
    enum { ORDER = 100 };
    struct product product = product_make(ORDER, ORDER, ORDER, ORDER);
    free(product.b);
    product.b = product.c;
    product_add(&product);
    for (long i = 0; i < (long)ORDER * ORDER; i++)
        printf("%a\n", product.c[i]);
    free(product.a);
    free(product.c);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(once), SCENARIO(four_times), SCENARIO(result_is_an_input), {0}};
    return run_scenario(scenarios, argc, argv);
}
