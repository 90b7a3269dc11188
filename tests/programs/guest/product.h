/* A dgemm whose exact answer is known: small whole numbers, with a thin inner dimension. */
#ifndef SPILLWAY_TESTS_PRODUCT_H
#define SPILLWAY_TESTS_PRODUCT_H

#include "scenario.h"

void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *lda, const double *b,
            const int *ldb, const double *beta, double *c, const int *ldc);

struct product {
    int m, n, k;
    int ldc; /* the padding holds what the elements held at first */
    double *a, *b, *c;
    int calls;
};

static inline double *doubles(int rows, int columns)
{
    double *matrix = malloc(sizeof *matrix * (size_t)rows * (size_t)columns);
    CHECK(matrix != NULL);
    return matrix;
}

static inline struct product product_make(int m, int n, int k, int ldc)
{
    const struct product product = {m, n, k, ldc, doubles(m, k), doubles(k, n), doubles(ldc, n), 0};
    for (long i = 0; i < (long)m * k; i++)
        product.a[i] = (double)(i % m % 7 + 1);
    for (long i = 0; i < (long)k * n; i++)
        product.b[i] = (double)(i / k % 5 + 1);
    for (long i = 0; i < (long)ldc * n; i++)
        product.c[i] = (double)i;
    return product;
}

/* C += A * B */
static inline void product_add(struct product *p)
{
    const double one = 1;
    dgemm_("N", "N", &p->m, &p->n, &p->k, &one, p->a, &p->m, p->b, &p->k, &one, p->c, &p->ldc);
    p->calls++;
}

static inline bool product_is_right(const struct product *p)
{
    for (long j = 0, at = 0; j < p->n; j++) {
        for (long i = 0; i < p->ldc; i++, at++) {
            const long added = i < p->m ? (i % 7 + 1) * (j % 5 + 1) * p->k * p->calls : 0;
            if (p->c[at] != (double)(at + added))
                return false;
        }
    }
    return true;
}

static inline void product_free(const struct product *product)
{
    free(product->a);
    free(product->b);
    free(product->c);
}

static inline void multiply_and_check(int m, int n, int k, int ldc)
{
    struct product product = product_make(m, n, k, ldc);
    product_add(&product);
    CHECK(product_is_right(&product));
    product_free(&product);
}

#endif
