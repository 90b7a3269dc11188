/* What a routine's file provides. */
#ifndef SPILLWAY_BLAS_ABI_ROUTINE_H
#define SPILLWAY_BLAS_ABI_ROUTINE_H

#include "shim/blas/abi/problem.h"
#include "shim/record/record.h"

/* A real routine that a blocked one is built from. It is defined beside the code that calls it. */
struct kernel {
    const char *name;         /* without the precision's letter */
    const char *complex_name; /* if that differs, as hetrd does from sytrd */
    bool is_always_real;      /* a complex routine takes the s or d form of it */
    /*
     * For one that CBLAS has too, a letter for each argument: transpose, uplo, side, diagonal,
     * integer, matrix, number or real number. Others are taken to have arrays of integers.
     */
    const char *cblas_form;
};

enum { ROUTINE_KERNELS = 16 };

struct call;

typedef void problem_reader(struct reader *reader, struct problem *problem);

enum verdict { VERDICT_VALID, VERDICT_NO_RESULT, VERDICT_BAD_ARGUMENT };

struct routine {
    const char *name;
    /* Its arguments under the names that LAPACK gives them, from which a call can be made up. */
    const char *signature;
    const struct routine *described_as; /* instead of a signature: one with the same problem */
    const struct kernel *kernels[ROUTINE_KERNELS]; /* all that `run` may call */
    bool narrows_on_heap; /* the BLAS packs by columns, so blocks save memory even if none spills */
    bool is_lapack;
    bool is_only_counted; /* it has a name, and none of the functions below */
    /* Even a vendor's library has the reference code for it, which calls the BLAS by name. */
    bool is_never_optimised;
    problem_reader *read;
    /* All that a small call needs of `read`: see DEFINE_ROUTINE. */
    enum verdict (*measure)(const struct dialect *dialect, const struct arguments *arguments,
                            struct call_shape *shape);
    /*
     * What `run` keeps in memory however narrow its blocks are; NULL for nothing. A call whose
     * budget has no room for that and one block runs whole.
     */
    uint64_t (*kept_bytes)(const struct problem *problem);
    /* False if it could not start, and has changed nothing. */
    bool (*run)(struct call *call, const struct problem *problem);
};

static inline enum verdict measure_with(problem_reader *read, struct dialect dialect,
                                        const struct arguments *arguments, struct call_shape *shape)
{
    struct problem problem = {0};
    struct reader reader = reader_of(dialect, arguments);
    read(&reader, &problem);
    if (reader.bad)
        return VERDICT_BAD_ARGUMENT;
    const bool is_query = problem_is_query(&problem);
    if (!is_query && problem_lacks_work(&problem))
        return VERDICT_BAD_ARGUMENT;
    shape->m = (uint64_t)problem.m;
    shape->n = (uint64_t)problem.n;
    shape->k = (uint64_t)problem.k;
    if (is_query)
        return VERDICT_NO_RESULT;
    uint64_t elements = 0;
    bool no_result = false;
#pragma GCC unroll PROBLEM_OPERANDS
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++) {
        elements = add_u64(elements, view_elements(problem.operands[i]));
        no_result = no_result || (problem.writes[i] && view_is_empty(problem.operands[i]));
    }
    shape->flops = problem.flops << (dialect.element->is_complex ? 2 : 0);
    shape->operand_bytes = mul_u64(elements, dialect.element->bytes);
    return no_result ? VERDICT_NO_RESULT : VERDICT_VALID;
}

/*
 * Defines NAME_routine, with the given fields, and with a `measure` that is made from its reader.
 * Compiled as one piece, the problem is never built, which halves what a tiny call pays. The
 * commonest dialect gets a copy with no tests for the others.
 */
#define DEFINE_ROUTINE(own_name, reader, runner, ...)                                              \
    static __attribute__((flatten)) enum verdict measure_##own_name(                               \
        const struct dialect *dialect, const struct arguments *arguments,                          \
        struct call_shape *shape)                                                                  \
    {                                                                                              \
        if (dialect->by_value || dialect->wide_integers)                                           \
            return measure_with(reader, *dialect, arguments, shape);                               \
        return measure_with(reader, (struct dialect){.element = dialect->element}, arguments,      \
                            shape);                                                                \
    }                                                                                              \
    const struct routine own_name##_routine = {.name = #own_name,                                  \
                                               .read = reader,                                     \
                                               .measure = measure_##own_name,                      \
                                               .run = runner,                                      \
                                               __VA_ARGS__}

static inline uint64_t volume(int64_t a, int64_t b, int64_t c)
{
    return mul_u64(mul_u64((uint64_t)a, (uint64_t)b), (uint64_t)c);
}

static inline uint64_t lu_flops(int64_t rows, int64_t columns)
{
    const int64_t shorter = min_i64(rows, columns);
    return volume(rows, columns, shorter) - volume(shorter, shorter, shorter) / 3;
}

#endif
