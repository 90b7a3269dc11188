/*
 * one_matrix rows|columns THREADS ORDER DEPTH [writer]
 *
 * Each thread adds a product to its own rows, or columns, of one square matrix, twice. One row or
 * column is left between the threads' parts. With "writer", one more thread keeps adding 1 to those
 * until the others are done. Every element is then checked, and a wrong one fails the program.
 */
#include <cblas.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 64, CALLS = 2, A_PERIOD = 13, B_PERIOD = 17 };

static struct {
    bool by_rows;
    long threads, order, depth;
    long part; /* rows or columns for each thread, with the one that it leaves */
    double *a, *b, *c;
    atomic_long finished;
    long writer_passes;
} job;

static double a_at(long row, long column)
{
    return (double)((row % A_PERIOD + column) % 5 - 2);
}

static double b_at(long row, long column)
{
    return (double)((column % B_PERIOD + 2 * row) % 7 - 3);
}

static double c_at(long row, long column)
{
    return (double)((row + 3 * column) % 11);
}

static double *matrix(long rows, long columns, double (*at)(long row, long column))
{
    double *elements = malloc((size_t)(rows * columns) * sizeof *elements);
    if (!elements)
        err(1, "a matrix");
    for (long column = 0; column < columns; column++)
        for (long row = 0; row < rows; row++)
            elements[row + column * rows] = at(row, column);
    return elements;
}

static void *multiply(void *number)
{
    const long first = (long)number * job.part;
    const long row = job.by_rows ? first : 0;
    const long column = job.by_rows ? 0 : first;
    const int order = (int)job.order;
    const int own = (int)job.part - 1;
    for (int call = 0; call < CALLS; call++)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, job.by_rows ? own : order,
                    job.by_rows ? order : own, (int)job.depth, 1, job.a + row, order,
                    job.b + column * job.depth, (int)job.depth, 1, job.c + row + column * order,
                    order);
    job.finished++;
    return NULL;
}

static void write_between_the_parts(void)
{
    volatile double *c = job.c;
    for (; job.finished < job.threads; job.writer_passes++)
        for (long along = 0; along < job.order; along++)
            for (long left = job.part - 1; left < job.part * job.threads; left += job.part)
                c[job.by_rows ? left + along * job.order : along + left * job.order] += 1;
}

static long count_wrong(void)
{
    double products[A_PERIOD][B_PERIOD] = {{0}};
    for (long row = 0; row < A_PERIOD; row++)
        for (long column = 0; column < B_PERIOD; column++)
            for (long i = 0; i < job.depth; i++)
                products[row][column] += CALLS * a_at(row, i) * b_at(i, column);
    long wrong = 0;
    for (long column = 0; column < job.order; column++) {
        for (long row = 0; row < job.order; row++) {
            const long place = job.by_rows ? row : column;
            double added = products[row % A_PERIOD][column % B_PERIOD];
            if (place >= job.part * job.threads)
                added = 0;
            else if (place % job.part == job.part - 1)
                added = (double)job.writer_passes;
            wrong += job.c[row + column * job.order] != c_at(row, column) + added;
        }
    }
    return wrong;
}

int main(int argc, char **argv)
{
    job.threads = argc < 5 ? 0 : strtol(argv[2], NULL, 10);
    if (job.threads < 1 || job.threads > MOST_THREADS)
        errx(2, "usage: one_matrix rows|columns THREADS ORDER DEPTH [writer]");
    job.by_rows = strcmp(argv[1], "rows") == 0;
    job.order = strtol(argv[3], NULL, 10);
    job.depth = strtol(argv[4], NULL, 10);
    job.part = job.order / job.threads;
    job.c = matrix(job.order, job.order, c_at);
    job.a = matrix(job.order, job.depth, a_at);
    job.b = matrix(job.depth, job.order, b_at);

    pthread_t ids[MOST_THREADS] = {0};
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("begin");
    for (long i = 0; i < job.threads; i++)
        if (pthread_create(&ids[i], NULL, multiply, (void *)i) != 0)
            errx(1, "no thread");
    if (argc > 5)
        write_between_the_parts();
    for (long i = 0; i < job.threads; i++)
        pthread_join(ids[i], NULL);
    puts("end");
    const long wrong = count_wrong();
    printf("%ld wrong\n", wrong);
    return wrong > 0;
}
