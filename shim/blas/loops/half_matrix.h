/*
 * One triangle of a square matrix, resident for a real routine that passes over it many times. The
 * copy has the addresses of a full matrix, but only the triangle's pages ever take memory.
 */
#ifndef SPILLWAY_BLAS_LOOPS_HALF_MATRIX_H
#define SPILLWAY_BLAS_LOOPS_HALF_MATRIX_H

#include "shim/blas/schedule/call.h"

struct half_matrix {
    struct view source;
    struct view resident; /* the source itself, unless that is staged */
    char uplo;
};

/* The memory that the copy takes. It is 0 for a matrix that is not staged. */
uint64_t half_matrix_bytes(struct view source);

/* False if there is no memory for it. kept_release() has to come before other blocks. */
bool half_matrix_load(struct call *call, struct view source, char uplo, struct half_matrix *half);

/* Copies it into the source, or another such square, whose other triangle is not written. */
void half_matrix_store(struct call *call, struct half_matrix *half, struct view target);

/* The triangle's part of a column, as one column of the resident matrix. */
struct view half_matrix_column(const struct half_matrix *half, int64_t column);

#endif
