/* What a BLAS library is, as far as timings and workspace depend on it. */
#ifndef SPILLWAY_PLANNER_BLAS_IDENTITY_H
#define SPILLWAY_PLANNER_BLAS_IDENTITY_H

#include <stdint.h>

struct blas_identity {
    char implementation[24]; /* a vendor's name, or libgfortran */
    char version[24];
    char architecture[24]; /* or the name of a back end that the program chooses */
    char threading[16];    /* "pthread", "openmp", "serial" or "unknown" */
    uint32_t threads;
    uint32_t integer_bytes; /* 4 or 8; 0 if it could not be told */
};

#endif
