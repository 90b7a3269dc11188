/* What a BLAS library is, as far as timings and workspace depend on it. */
#ifndef SPILLWAY_PLANNER_BLAS_IDENTITY_H
#define SPILLWAY_PLANNER_BLAS_IDENTITY_H

#include <stdint.h>

struct blas_identity {
    char implementation[24]; /* OpenBLAS, BLIS, FlexiBLAS, MKL, libgfortran or generic */
    char version[24];
    char architecture[24]; /* for FlexiBLAS, the name of its back end */
    char threading[16];    /* "pthread", "openmp", "serial" or "unknown" */
    uint32_t threads;
    uint32_t integer_bytes; /* 4 or 8; 0 if it could not be told */
};

#endif
