/* Asks a loaded BLAS what it is. A library is given by the definition of one of its routines. */
#ifndef SPILLWAY_LOADER_BLAS_PROBE_H
#define SPILLWAY_LOADER_BLAS_PROBE_H

#include "planner/blocking/blas_identity.h"
#include "shim/loader/scope.h"

#include <stddef.h>

/* How a library decorates its names: "scipy_" and "64_" make dgemm_ into scipy_dgemm_64_. */
struct spelling {
    const char *prefix;
    const char *suffix;
};

/* Those that we export. */
enum { SPELLING_COUNT = 4 };
extern const struct spelling spellings[SPELLING_COUNT];

typedef struct definition symbol_search(struct definition near, const char *name);

/* The address that `look` finds for the decorated name, or NULL. */
void *find_spelled(symbol_search *look, struct definition library, struct spelling spelling,
                   const char *name);

/* What blas_probe() finds out: see blas_vendors.h. */
struct blas_probe {
    struct blas_identity identity;
    /* For what can change while the program runs. Each is NULL if the library can't say. */
    int (*count_threads)(void);
    int (*name_backend)(char *name, size_t bytes);
    uint32_t usual_threads; /* when it gives no count */
};

/* The identity as it is now. It asks nothing of the loader. */
struct blas_identity blas_identity_now(const struct blas_probe *probe);

/* 4 or 8, or 0 if it can't be told: from that object alone, or from its dependencies too. */
uint32_t blas_own_integer_bytes(struct definition library, struct spelling spelling);
uint32_t blas_integer_bytes(struct definition library, struct spelling spelling);

#endif
