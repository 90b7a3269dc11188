/* The table of routines, looked up by name, and calls to them that are made up from sizes. */
#ifndef SPILLWAY_BLAS_CATALOGUE_H
#define SPILLWAY_BLAS_CATALOGUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct problem;

/* Which kinds of name a routine has. Only the BLAS has CBLAS names, and R's have one spelling. */
enum interfaces { INTERFACES_BLAS, INTERFACES_LAPACK, INTERFACES_PLAIN, INTERFACES_GFORTRAN };

/* One routine in one precision. */
struct catalogue_entry {
    const char *name; /* without the precision's letter */
    const struct routine *routine;
    const struct element *element;
    enum interfaces interfaces;
    char type;                  /* that letter */
    uint8_t arguments, strings; /* as in its row */
};

/* The entries in the order of the table, and NULL after the last. */
const struct catalogue_entry *catalogue_at(size_t index);

/* For a name such as "dgemm". A record's "matmul" is taken to be "dmatmul". NULL if unknown. */
const struct catalogue_entry *catalogue_find(const char *name);

/* A record and a `struct problem` give a call's sizes under these three names. */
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

struct parameters catalogue_parameters(const struct catalogue_entry *entry);

/* A routine ignores what it has no parameter for. A flag of '\0' stands for N, L and L. */
struct call_description {
    const struct catalogue_entry *entry;
    uint64_t sizes[SIZE_ROLES]; /* each from 1 to 2^32 */
    char transposes[2], uplo, side;
    bool accumulates; /* beta is not 0 */
};

/*
 * Reads the call as the shim would read a real one. The matrices have no padding, and each base
 * points at the matrix's name. Other pointers lead to `cell`. False if the routine refuses the
 * flags.
 */
bool catalogue_read(const struct call_description *description, int64_t *cell,
                    struct problem *problem);

#endif
