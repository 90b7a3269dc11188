/*
 * Where every intercepted call is decided: it is forwarded whole or run in blocks, and recorded.
 * The exported symbols and the stubs call this on the program's own threads. Once its binding is
 * known, a small call takes no shared lock, and makes no system call or allocation.
 */
#ifndef SPILLWAY_BLAS_BLAS_H
#define SPILLWAY_BLAS_BLAS_H

#include "shim/blas/counted.h"

/* ---- dispatch.c ---- */

/* Before main, once the options are read. */
void dispatch_start(void);

/* A call whose operands have fewer bytes than this is forwarded without a plan. */
uint64_t dispatch_small_bytes(void);

/* For a call that is made inside `outer`. `fallback` is as in binding_for_caller(). */
const struct binding *dispatch_binding(struct symbol *symbol, const void *caller,
                                       struct nesting outer, struct binding *fallback);

/* `frame` is that of the exported function. */
void dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller,
              const void *frame);

/*
 * Plans a problem that is inside no other call, and records nothing. True if it has run in blocks.
 * Otherwise the binding's real routine has been called, with no arguments that it could use.
 */
bool dispatch_problem(const struct binding *binding, const struct problem *problem);

/* ---- catalogue.c ---- */
/* The table of routines, looked up by name. */

/* Which kinds of name a routine has. Only the BLAS has CBLAS names, and R's have one spelling. */
enum interfaces { INTERFACES_BLAS, INTERFACES_LAPACK, INTERFACES_PLAIN, INTERFACES_GFORTRAN };

/* One routine in one precision. */
struct catalogue_entry {
    const char *name; /* without the precision's letter */
    const struct routine *routine;
    const struct element *element;
    enum interfaces interfaces;
    char type;                  /* that letter */
    uint8_t arguments, strings; /* as in its row */
};

/* The entries in the order of the table, and NULL after the last. */
const struct catalogue_entry *catalogue_at(size_t index);

/* For a name such as "dgemm". A record's "matmul" is taken to be "dmatmul". NULL if unknown. */
const struct catalogue_entry *catalogue_find(const char *name);

/* ---- copy.c ---- */
/* The BLAS's copy of a vector, by which programs transpose matrices. It is not recorded. */

void copy_dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller);

/* ---- transposition.c ---- */

extern const struct routine copy_routine;

/* False in a job that is far from its limit, and wherever no call can be planned. */
bool transposition_may_help(void);

/* to := the transpose of `from`. False, with nothing done, if both can be resident. */
bool transpose_in_blocks(const struct element *element, struct view to, struct view from);

/* ---- numpy_copies.c ---- */
/*
 * numpy.linalg transposes each array for LAPACK, and each result back, with one copy for each
 * column. Every one of those passes over the whole array. The first two show how both sides lie, so
 * at the second we transpose all the rest in blocks, and then skip the others. That needs the
 * number of columns, which a copy does not tell. But numpy copies its arrays in right after a
 * workspace query, and out right after the call, and both name the matrices. None of the program's
 * own code runs in between. No other caller is trusted to go on to the last column.
 */

struct vector_copy {
    char *from, *to;
    int64_t count, from_step, to_step;
    const struct element *element;
    const void *caller;
};

/* For each object that arrives, inside a callback of their list. */
void numpy_copies_note(const struct image *arrived);

/* After this thread's large LAPACK call or query; and once its matrices may be gone. */
void numpy_copies_expect(const struct binding *binding, const struct problem *problem,
                         const void *caller);
void numpy_copies_forget(void);

/* False if the copy has still to be made. */
bool numpy_copies_serve(const struct vector_copy *copy);

/* ---- numpy_api.c ---- */
/*
 * scipy, like any module that f2py made, transposes an array with numpy's PyArray_CopyInto(), or
 * lately its PyArray_FromArray(). Those call no BLAS, and are reached through a table. Functions of
 * ours take their places there, and pass on all but a large, plain transposition.
 */

/* For each object that arrives, inside a callback of their list. */
void numpy_api_cover(const struct image *arrived);

/* ---- signature.c ---- */
/* Reads a routine's signature, such as "UPLO N A LDA INFO". */

/* A walk over the names in a routine's signature. Set the first field only. */
struct parameter {
    const char *rest;
    const char *place; /* of its name in the signature */
    char name[8];
    const char *value; /* what follows "=", as in JOBZ=V or INCX=1; or NULL */
    bool is_matrix;    /* its leading dimension comes next, or else "()" follows its name */
    char bracket;      /* round its name: [ if only complex precisions have it, { if only real */
    bool follows_n;    /* M comes before N, so one after it is a result */
};

/* Moves on to the next name. False at the end. */
bool parameter_next(struct parameter *parameter);

bool parameter_is_in(const struct parameter *parameter, const struct element *element);
bool parameter_is(const struct parameter *parameter, const char *name);
bool parameter_starts_with(const struct parameter *parameter, const char *start);

#endif
