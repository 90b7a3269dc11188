/* The table of routines, looked up by name. */
#ifndef SPILLWAY_BLAS_CATALOGUE_H
#define SPILLWAY_BLAS_CATALOGUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

#endif
