/* Reads a routine's signature, such as "UPLO N A LDA INFO". */
#ifndef SPILLWAY_BLAS_SIGNATURE_H
#define SPILLWAY_BLAS_SIGNATURE_H

#include <stdbool.h>

/* A walk over the names in a routine's signature. Set the first field only. */
struct parameter {
    const char *rest;
    const char *place; /* of its name in the signature */
    char name[8];
    const char *value;    /* what follows "=", as in JOBZ=V or INCX=1; or NULL */
    bool is_matrix;       /* its leading dimension comes next, or else "()" follows its name */
    bool is_complex_only; /* its name is in brackets */
    bool follows_n;       /* M comes before N, so one after it is a result */
};

/* Moves on to the next name. False at the end. */
bool parameter_next(struct parameter *parameter);

bool parameter_is(const struct parameter *parameter, const char *name);
bool parameter_starts_with(const struct parameter *parameter, const char *start);

#endif
