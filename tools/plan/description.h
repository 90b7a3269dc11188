/* Calls that are made up from a routine's name, its sizes and a few flags. */
#ifndef SPILLWAY_PLAN_DESCRIPTION_H
#define SPILLWAY_PLAN_DESCRIPTION_H

#include "shim/blas/abi/routine.h"
#include "shim/blas/catalogue.h"

/* A record and a `struct problem` give a call's sizes under the names m, n and k. */
enum size_role { SIZE_M, SIZE_N, SIZE_K, SIZE_ROLES };

/* What a caller of the routine chooses. */
struct parameters {
    size_t size_count;
    size_t required_sizes; /* LAPACK's second size, or NRHS, may be left out */
    struct {
        char name[8];
        enum size_role role;
    } sizes[SIZE_ROLES];
    bool has_rhs; /* the last size counts right-hand sides */
    size_t transpose_count;
    bool has_uplo, has_side, has_beta;
};

struct parameters parameters_of(const struct catalogue_entry *entry);

/* A routine ignores what it has no parameter for. A flag of '\0' stands for N, L and L. */
struct call_description {
    const struct catalogue_entry *entry;
    uint64_t sizes[SIZE_ROLES]; /* each from 1 to 2^32 */
    char transposes[2], uplo, side;
    bool accumulates; /* beta is not 0 */
};

/* Room for the numbers that the call gives back. */
struct cells {
    int64_t found; /* M, the count of eigenvalues, which a driver reads after it has set INFO */
    int64_t others;
};

/*
 * Reads the call as the shim would read a real one. The matrices have no padding, and each base
 * points at the matrix's name. Other pointers lead to `cells`. False if the routine refuses the
 * flags.
 */
bool description_read(const struct call_description *description, struct cells *cells,
                      struct problem *problem);

#endif
