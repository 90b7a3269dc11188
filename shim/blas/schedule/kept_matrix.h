/* A matrix that is resident for a real routine which passes over it many times. */
#ifndef SPILLWAY_BLAS_SCHEDULE_KEPT_MATRIX_H
#define SPILLWAY_BLAS_SCHEDULE_KEPT_MATRIX_H

#include "shim/blas/schedule/call.h"

struct kept_matrix {
    struct view view;
    uint64_t leased_bytes;
};

/* The memory that it takes. */
uint64_t kept_matrix_bytes(struct view shape);

/*
 * Gives it the shape of a spare, and no contents. It is the spare itself if that is resident, or if
 * there is no workspace to be had. Until it is released, it is part of every lease. On return the
 * lease also lets `source` stream past.
 */
struct kept_matrix kept_matrix_take(struct call *call, struct view spare, struct view source);

void kept_matrix_release(struct call *call, const struct kept_matrix *kept);

#endif
