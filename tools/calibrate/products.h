/* Timed matrix products in a BLAS that is loaded for the purpose. */
#ifndef SPILLWAY_CALIBRATE_PRODUCTS_H
#define SPILLWAY_CALIBRATE_PRODUCTS_H

#include "planner/blocking/profile.h"

#include <stdbool.h>

/* Integers are passed as 64 bits, which a little-endian library of either width can read. */
typedef void gemm_function(const char *, const char *, const int64_t *, const int64_t *,
                           const int64_t *, const void *, const void *, const int64_t *,
                           const void *, const int64_t *, const void *, void *, const int64_t *,
                           size_t, size_t);

struct library {
    struct blas_identity identity;
    gemm_function *gemm[4]; /* in the order of ELEMENT_TYPES */
};

/* Explains a failure. */
bool library_load(const char *path, struct library *library);

/* Operands that are filled, and so resident. */
struct operands {
    struct profile_shape shape;
    gemm_function *gemm;
    char *a, *b, *c;
};

uint64_t operands_bytes(const struct profile_shape *shape);

/* False if there is no memory for them. */
bool operands_make(const struct library *library, const struct profile_shape *shape,
                   struct operands *operands);
void operands_free(struct operands *operands);

/* The whole product, in blocks of `width` columns. */
double operands_multiply_seconds(const struct operands *operands, uint64_t width);

#endif
