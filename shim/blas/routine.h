/* What a routine's file provides, and the column-major problem that it reads a call into. */
#ifndef SPILLWAY_BLAS_ROUTINE_H
#define SPILLWAY_BLAS_ROUTINE_H

#include "shim/blas/arguments.h"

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
    KERNEL_COUNT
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

struct call;

struct routine {
    const char *name;
    unsigned kernels;
    bool narrows_on_heap; /* the BLAS packs by columns, so blocks save memory even if none spills */
    void (*read)(struct reader *reader, struct problem *problem);
    /* False if it could not start, and has changed nothing. */
    bool (*run)(struct call *call, const struct problem *problem);
};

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
