/* Which real library an exported symbol stands for. With two loaded, that depends on the caller. */
#ifndef SPILLWAY_BLAS_ABI_BINDING_H
#define SPILLWAY_BLAS_ABI_BINDING_H

#include "shim/blas/abi/routine.h"
#include "shim/loader/blas_vendors.h"

#include <stdatomic.h>

/* One symbol in one library. It never changes or goes away, and keeps the library loaded. */
struct binding {
    any_function *real;
    any_function
        *own; /* the program's definition, which is `real` unless the option `blas` is set */
    const struct routine *routine;
    struct dialect dialect;
    uint16_t record_id;
    bool has_kernels;
    any_function *kernels[ROUTINE_KERNELS]; /* in the order of the routine's list */
    unsigned kernels_by_value;              /* a bit for each that is a CBLAS routine */
    struct blas_probe probe;
};

/* What stands for the BLAS in a binding to one of gfortran's intrinsics. */
extern const struct blas_probe intrinsic_probe;

struct route;

struct symbol {
    const char *name;
    const struct routine *routine;
    const struct element *element;
    enum convention convention;
    struct spelling spelling;
    bool is_alias;                              /* one of MKL's other names, such as DGEMM */
    void *definition;                           /* if it stands for this one, whoever calls */
    const struct binding *_Atomic for_everyone; /* if its library came with the program */
    struct route *_Atomic routes;               /* otherwise, one for each calling object */
    struct symbol *next_provisional; /* among those whose `for_everyone` lasts until a dlopen() */
};

/*
 * Takes no lock once the caller is known. If no library has the symbol, it explains and exits, as
 * the loader would have. `fallback` holds the answer if there is no memory to keep it in.
 */
const struct binding *binding_for_caller(struct symbol *symbol, const void *caller,
                                         struct binding *fallback);

/* An object was unloaded, so another may come to have its addresses. */
void bindings_forget_callers(void);

/* An object is about to be loaded, and may ask for another version of a symbol. */
void bindings_expect_callers(void);

#endif
