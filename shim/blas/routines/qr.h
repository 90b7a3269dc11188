/* A = Q*R by Householder reflectors, for the routines that are built on it. */
#ifndef SPILLWAY_BLAS_ROUTINES_QR_H
#define SPILLWAY_BLAS_ROUTINES_QR_H

#include "shim/blas/loops/reflectors.h"

extern const struct kernel geqrf_kernel;

#define QR_KERNELS REFLECTOR_KERNELS, &geqrf_kernel

/* The library works on this few columns one at a time, and wider parts are split in halves. */
enum { UNBLOCKED_COLUMNS = 8 };

static inline uint64_t qr_flops(int64_t rows, int64_t columns)
{
    return mul_u64(2, lu_flops(rows, columns));
}

/* Of applying `count` reflectors of `order` to `vectors`. */
static inline uint64_t reflection_flops(int64_t order, int64_t count, int64_t vectors)
{
    return mul_u64(2,
                   add_u64(volume(order, count, vectors), volume(order - count, count, vectors)));
}

/* For `struct routine`, where `a` holds the reflectors. */
uint64_t qr_kept_bytes(const struct problem *problem);

/* Leaves R and the reflectors in A, as geqrf does. The call has made reflectors_reserve(). */
struct reflectors qr_factor(struct call *call, struct view a, void *tau);

#endif
