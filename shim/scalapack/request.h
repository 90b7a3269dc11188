/* A call's arguments, checked as the library checks them, and the submatrices that they name. */
#ifndef SPILLWAY_SCALAPACK_REQUEST_H
#define SPILLWAY_SCALAPACK_REQUEST_H

#include "shim/scalapack/library.h"
#include "shim/scalapack/matrix.h"

enum task { TASK_getrf, TASK_gesv, TASK_potrf };

enum { REQUEST_NUMBERS = 24 };

struct request {
    enum task task;
    struct grid grid; /* its rows are -1 if this rank is not in it */
    bool is_valid;    /* as far as this rank can tell; if not, the matrices are not set */
    /* What the library requires to be the same on all ranks. None is negative in a valid call. */
    int numbers[REQUEST_NUMBERS];
    size_t number_count;
    char uplo;
    struct matrix a;
    int64_t a_first_row; /* in the caller's matrix, to which the pivots refer */
    int *pivots;         /* one for each of `a.local`'s rows, and room for a tile more */
    /* It starts a tile, so its first few columns may not be right-hand sides. */
    struct matrix b;
    int64_t b_first_column;
    int *info;
};

struct request request_read(const struct library *library, enum task task,
                            const struct arguments *arguments);

/* The sizes are the whole problem's. The arithmetic and the bytes are this rank's share. */
struct call_shape request_shape(const struct library *library, const struct request *request);

#endif
