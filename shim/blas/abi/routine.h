/* What a routine's file provides, and the column-major problem that it reads a call into. */
#ifndef SPILLWAY_BLAS_ABI_ROUTINE_H
#define SPILLWAY_BLAS_ABI_ROUTINE_H

#include "shim/blas/abi/arguments.h"
#include "shim/record/record.h"

/* The real routines that blocked algorithms are built from. */
enum kernel {
    KERNEL_GEMM,
    KERNEL_SYRK,
    KERNEL_HERK, /* syrk, for a real precision */
    KERNEL_TRSM,
    KERNEL_LASWP,
    KERNEL_GETRF,
    KERNEL_GETRS,
    KERNEL_GETRI,
    KERNEL_TRTRI,
    KERNEL_POTRF,
    KERNEL_COUNT,
    KERNEL_FIRST_OF_LAPACK = KERNEL_LASWP
};

#define NEEDS(kernel) (1U << KERNEL_##kernel)

enum { PROBLEM_OPERANDS = 3 };

/* Each routine uses the fields that it has arguments for. */
struct problem {
    int64_t m, n, k; /* as the caller gave them, for the record */
    uint64_t flops;  /* in real arithmetic; a complex precision does four times as many */
    struct view a, b, c;
    bool writes_a, writes_b, writes_c;
    bool unsupported; /* valid, but in a layout that has no blocked form */
    char side, uplo, diagonal, transpose_a, transpose_b;
    const void *alpha, *beta;
    void *pivots, *info, *work;
};

static inline struct view problem_result(const struct problem *problem)
{
    return problem->writes_c ? problem->c : problem->writes_b ? problem->b : problem->a;
}

struct call;

typedef void problem_reader(struct reader *reader, struct problem *problem);

enum verdict { VERDICT_VALID, VERDICT_NO_RESULT, VERDICT_BAD_ARGUMENT };

struct routine {
    const char *name;
    /* Its arguments under the names that LAPACK gives them, from which a call can be made up. */
    const char *signature;
    const struct routine *described_as; /* instead of a signature: one with the same problem */
    unsigned kernels;
    bool narrows_on_heap; /* the BLAS packs by columns, so blocks save memory even if none spills */
    bool is_lapack;
    bool
        is_never_optimised; /* even OpenBLAS has the reference code, which calls the BLAS by name */
    problem_reader *read;
    /* All that a small call needs of `read`: see DEFINE_MEASURE. */
    enum verdict (*measure)(const struct dialect *dialect, const struct arguments *arguments,
                            struct call_shape *shape);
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
    shape->m = (uint64_t)problem.m;
    shape->n = (uint64_t)problem.n;
    shape->k = (uint64_t)problem.k;
    shape->flops = problem.flops << (dialect.element->is_complex ? 2 : 0);
    shape->operand_bytes =
        mul_u64(add_u64(view_elements(problem.a),
                        add_u64(view_elements(problem.b), view_elements(problem.c))),
                dialect.element->bytes);
    const bool no_result = (problem.writes_a && view_is_empty(problem.a)) ||
                           (problem.writes_b && view_is_empty(problem.b)) ||
                           (problem.writes_c && view_is_empty(problem.c));
    return no_result ? VERDICT_NO_RESULT : VERDICT_VALID;
}

/*
 * Defines measure_NAME from read_NAME. Compiled as one piece, the problem is never built, which
 * halves what a tiny call pays. The commonest dialect gets a copy with no tests for the others.
 */
#define DEFINE_MEASURE(name)                                                                       \
    static __attribute__((flatten)) enum verdict measure_##name(const struct dialect *dialect,     \
                                                                const struct arguments *arguments, \
                                                                struct call_shape *shape)          \
    {                                                                                              \
        if (dialect->by_value || dialect->wide_integers)                                           \
            return measure_with(read_##name, *dialect, arguments, shape);                          \
        return measure_with(read_##name, (struct dialect){.element = dialect->element}, arguments, \
                            shape);                                                                \
    }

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
