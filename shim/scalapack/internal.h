/* What the files of shim/scalapack share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_SCALAPACK_INTERNAL_H
#define SPILLWAY_SCALAPACK_INTERNAL_H

#include "shim/blas/schedule/schedule.h"
#include "shim/scalapack/matrix.h"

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

/*
 * What the caller would have reached without us. If no library has the symbol, it explains and
 * exits, as the loader would have. `fallback` holds an answer that is not kept.
 */
const struct library *library_for_caller(struct library_symbol *symbol, const void *caller,
                                         struct library *fallback);

/* ---- request.c ---- */
/* A call's arguments, checked as the library checks them, and the submatrices that they name. */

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

/* ---- team.c ---- */
/*
 * One rank's part in a call that all ranks of a grid make together. Whatever steers a collective
 * call is either an argument that all have in common, or the result of a vote.
 */

struct team {
    struct call call; /* it has no binding. Its flops are of all ranks, as for a real precision */
    const struct library *library;
    struct request request;
    bool works_in_place;   /* this rank has no room to copy the present block, so it is paged */
    int64_t panel_columns; /* of the panels that stream past the present block */
    int *swaps;            /* for LU, the row that each row was swapped with, on every rank */
    int64_t *block_ends;   /* and the column after each block */
    enum outcome outcome;
};

/*
 * Each runs inside interruptible_run(). team_begin() decides between the whole call and blocks, and
 * is collective if the roll call is complete.
 */
enum outcome team_begin(struct team *team);
void team_end(struct team *team);

/* Collective: each number, which must not be negative, becomes the least that any rank gave. */
void team_vote(const struct team *team, int *numbers, size_t count);

/* What the PBLAS and the BLACS allocate for themselves during an update of this rank's part. */
uint64_t team_buffer_bytes(const struct team *team);

/* The widest block that this rank's block_columns allows, in whole tiles. */
int64_t team_columns_allowed(struct axis columns);

void team_set_lease(struct team *team, uint64_t bytes);

/* ---- blocks.c ---- */
/*
 * Blocks of columns, and the panels that stream past them. Each rank copies its own entries of one
 * into workspace, and the library sees those copies as a distributed matrix of their own.
 */

/*
 * Collective. Moves `block`, which starts as all zeroes, on to the next of the matrix's columns;
 * false after the last. It is the widest that every rank has room for, beside panels of A.
 */
bool team_next_block(struct team *team, const struct matrix *matrix, struct span *block);

/* A resident copy of a part that will be updated. Both spans have to start a tile. */
struct matrix team_load(struct team *team, const struct matrix *matrix, struct span rows,
                        struct span columns);

/* Stores the loaded block's columns from `first_column` on. */
void team_store(struct team *team, const struct matrix *block, int64_t first_column);

/* Stores one side of the diagonal that meets the block's first column in `diagonal_row`. */
void team_store_triangle(struct team *team, const struct matrix *block, char uplo,
                         int64_t diagonal_row);

/* Some of A's columns. With `uplo`, each panel has only the rows on that side of the diagonal. */
struct team_walk {
    struct span rows, columns;
    char uplo;
    bool backward;
};

/* It starts as all zeroes. The copy is valid until the next. */
struct team_panel {
    struct span rows, columns;
    struct matrix copy;
};

bool team_next_panel(struct team *team, const struct team_walk *walk, struct team_panel *panel);

/* ---- lu.c and cholesky.c ---- */
/* The blocked routines. Each is collective, and returns INFO. */

int team_getrf(struct team *team);
int team_gesv(struct team *team);
int team_potrf(struct team *team);

/* ---- pblas.c ---- */
/* The real library's routines. All are collective, and do nothing for an empty operand. */

/* C := C - A*B, where a flag of 'C' conjugates and transposes its operand, and 'N' does not */
void pblas_subtract(struct team *team, char flag_a, struct part a, char flag_b, struct part b,
                    struct part c);

/* One triangle of C := C - A*A', or with a flag of 'C', C - A'*A */
void pblas_subtract_square(struct team *team, char uplo, char flag, struct part a, struct part c);

/* B := inverse(A)*B, or B*inverse(A). `flags` are the side, uplo, transpose and diagonal. */
void pblas_solve(struct team *team, const char flags[4], struct part a, struct part b);

/* Swaps two rows, in the columns of `a`. */
void pblas_swap_rows(const struct team *team, struct part a, int64_t row, int64_t other_row);

/* Each returns INFO. The pivots are tied to the whole of `a.matrix`. */
int pblas_lu(struct team *team, struct part a, int *pivots);
int pblas_cholesky(struct team *team, char uplo, struct part a);

/* ---- roll_call.c ---- */

/* Sends no message, and waits for nobody. */
bool roll_call_is_complete(const struct library *library, struct grid grid);

#endif
