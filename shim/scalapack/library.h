/* The real ScaLAPACK behind an exported symbol, with the BLACS and the MPI under it. */
#ifndef SPILLWAY_SCALAPACK_LIBRARY_H
#define SPILLWAY_SCALAPACK_LIBRARY_H

#include "shim/blas/abi/words.h"
#include "shim/blas/matrix/element.h"
#include "shim/record/record.h"

#include <stdatomic.h>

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

/*
 * What the caller would have reached without us. If no library has the symbol, it explains and
 * exits, as the loader would have. `fallback` holds an answer that is not kept.
 */
const struct library *library_for_caller(struct library_symbol *symbol, const void *caller,
                                         struct library *fallback);

#endif
