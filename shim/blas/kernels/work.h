/*
 * LAPACK leaves the best length of each work array in its first entry. A blocked call does not run
 * the code that would, so it asks the library with a workspace query and leaves that answer.
 */
#ifndef SPILLWAY_BLAS_KERNELS_WORK_H
#define SPILLWAY_BLAS_KERNELS_WORK_H

#include "shim/blas/schedule/call.h"

/* Each is stored as the first entry of its array would be. */
struct best_lengths {
    union scalar of[WORK_KINDS];
};

/* `problem` was read from `arguments`. It calls nothing for a routine that has no work array. */
struct best_lengths work_query(const struct call *call, const struct problem *problem,
                               const struct arguments *arguments);

/* Whether the library is sure to accept the length of WORK. */
bool work_is_ample(const struct call *call, const struct problem *problem,
                   const struct best_lengths *lengths);

void work_store_lengths(const struct call *call, const struct problem *problem,
                        const struct best_lengths *lengths);

#endif
