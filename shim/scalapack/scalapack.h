/*
 * Runs ScaLAPACK's LU and Cholesky in blocks that all ranks agree on. It is called only by the
 * exported symbols, on the program's thread. A call waits for the other ranks, so all of them have
 * to make it.
 */
#ifndef SPILLWAY_SCALAPACK_SCALAPACK_H
#define SPILLWAY_SCALAPACK_SCALAPACK_H

#include "shim/blas/abi/abi.h"

/* ---- library.c ---- */
/* The real ScaLAPACK behind an exported symbol, with the BLACS and the MPI under it. */

/* A handle is an int in MPICH and a pointer in Open MPI. Either fits a word that starts as 0. */
typedef uintptr_t mpi_handle;

typedef void blacs_combine(int context, const char *scope, const char *topology, int rows,
                           int columns, int *values, int leading, int *row_of, int *column_of,
                           int of_leading, int to_row, int to_column);

/* One symbol in one library, which stays loaded. */
struct library {
    any_function *real;
    const struct element *element;
    uint16_t record_id;
    enum outcome obstacle; /* OUTCOME_BLOCKED if all that follows can be used */
    any_function *getrf, *potrf, *gemm, *trsm, *herk, *swap;
    void (*grid_info)(int context, int *rows, int *columns, int *row, int *column);
    blacs_combine *least, *greatest; /* both by magnitude */
    void (*get)(int context, int what, int *value);
    mpi_handle (*communicator)(int system_context);
    int (*group_of)(mpi_handle communicator, mpi_handle *group);
    int (*translate)(mpi_handle from, int count, const int *ranks, mpi_handle to, int *translated);
    int (*free_group)(mpi_handle *group);
};

struct library_symbol {
    const char *name;
    const struct element *element;
    const struct library *_Atomic for_everyone; /* once every caller is known to reach it */
};

/* ---- request.c ---- */
/* A call's arguments, checked as the library checks them, and the submatrices that they name. */

enum task { TASK_getrf, TASK_gesv, TASK_potrf };

/* ---- dispatch.c ---- */
/* Every intercepted ScaLAPACK call comes here: it is forwarded whole or run in blocks. */

void scalapack_dispatch(struct library_symbol *symbol, enum task task,
                        const struct arguments *arguments, const void *caller);

/* ---- roll_call.c ---- */
/*
 * Tells whether every rank of a grid will join a collective call of ours, without making one.
 *
 * Before main, each rank marks its place in the launch with a lock on a file that is already there.
 * A grid can't be made before all its ranks have started, and none can end during a call on it. So
 * all of them find the same marks, and come to the same answer. A rank on another host, or without
 * Spillway, has no mark here, and sees none from here.
 */

/* Before main, after loader_start(). Only a rank of a program linked with ScaLAPACK is marked. */
void roll_call_start(void);

#endif
