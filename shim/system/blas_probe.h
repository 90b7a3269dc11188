/* Asks a loaded BLAS what it is. */
#ifndef SPILLWAY_SYSTEM_BLAS_PROBE_H
#define SPILLWAY_SYSTEM_BLAS_PROBE_H

#include "planner/blas_identity.h"

/* How a library decorates its names: "scipy_" and "64_" make dgemm_ into scipy_dgemm_64_. */
struct spelling {
    const char *prefix;
    const char *suffix;
};

struct blas_probe {
    struct blas_identity identity;
    int (*count_threads)(void); /* the library's present thread count; NULL if it can't say */
};

/* `handle` is from dlopen(). Its dependencies are searched too. */
struct blas_probe blas_probe(void *handle, struct spelling spelling);

/* The threads that OpenBLAS would start in this environment, before any library is loaded. */
uint32_t blas_expected_threads(void);

#endif
