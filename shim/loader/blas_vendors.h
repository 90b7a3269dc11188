/*
 * What we know of each BLAS, as properties. To add a vendor, add a row to the table in
 * blas_vendors.c, with the function that recognises it.
 */
#ifndef SPILLWAY_LOADER_BLAS_VENDORS_H
#define SPILLWAY_LOADER_BLAS_VENDORS_H

#include "planner/blocking/tiles.h"
#include "shim/loader/blas_probe.h"

/* Asks each vendor in turn whether the library, or a dependency, is its own. */
struct blas_probe blas_probe(struct definition library, struct spelling spelling);

struct blas_packing blas_packing_of(const struct blas_identity *blas);

/* Whether that very object is a vendor's, and so no wrapper around one. */
bool blas_names_itself(struct definition library, struct spelling spelling);

/* Whether the object's routines reach their kernels directly, and not by names that we export. */
bool blas_is_optimised(struct definition library, struct spelling spelling);

/* Whether names such as dgemm and DGEMM mean the same as dgemm_ in the object at this address. */
bool blas_has_aliases(const void *address);

/* Whether that object lets the program choose the width of its integers, until the first call. */
bool blas_chooses_integers(const void *address);

/*
 * Tells the library that `look` searches of the program's xerbla_, if it has a function for that.
 * Such a library loads the part that reports only when it is first called, too late to be rebound.
 */
void blas_tell_of_xerbla(struct definition (*look)(const char *name), void *handler);

/* The most buffers that a loaded BLAS maps at its first calls, and can't do without. */
uint32_t blas_late_buffers(void);

/* The vendor that we assume where no library is loaded, and the threads that it would start. */
struct blas_identity blas_usual_identity(uint32_t threads);
uint32_t blas_expected_threads(void);

/* The libraries to suggest for the option `blas`, from rank 1 for the best. NULL after the last. */
const char *blas_advised_library(unsigned rank);

#endif
