/* gfortran's descriptor of a matrix, which is how MATMUL takes its arguments. */
#ifndef SPILLWAY_TESTS_PROGRAMS_BLAS_FORTRAN_MATRIX_H
#define SPILLWAY_TESTS_PROGRAMS_BLAS_FORTRAN_MATRIX_H

#include <stddef.h>

struct FortranMatrix {
    void *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[2];
};

#endif
