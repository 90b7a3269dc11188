/* The column-major problem that a routine reads a call into. */
#ifndef SPILLWAY_BLAS_ABI_PROBLEM_H
#define SPILLWAY_BLAS_ABI_PROBLEM_H

#include "shim/blas/abi/arguments.h"

/* Raise these as routines need. A small call does not pay for the places that it leaves empty. */
enum { PROBLEM_OPERANDS = 6, PROBLEM_EXTRAS = 8 };

/* LAPACK's WORK, RWORK and IWORK, which hold elements, real numbers and integers. */
enum work_kind { WORK_ELEMENTS, WORK_REALS, WORK_INTEGERS, WORK_KINDS };

/* All zeroes if the routine has no such array. */
struct work_array {
    void *base;
    size_t length_word; /* the index of its length among the arguments; its address comes before */
    int64_t length;
    int64_t least_length;
};

/* Each routine uses the fields that it has arguments for. */
struct problem {
    int64_t m, n, k; /* as the caller gave them, for the record */
    uint64_t flops;  /* in real arithmetic; a complex precision does four times as many */
    union {
        struct view operands[PROBLEM_OPERANDS];
        struct {
            struct view a, b, c;
        };
    };
    union {
        bool writes[PROBLEM_OPERANDS];
        struct {
            bool writes_a, writes_b, writes_c;
        };
    };
    bool unsupported; /* valid, but in a layout that has no blocked form */
    char side, uplo, diagonal, transpose_a, transpose_b, job, range;
    const void *alpha, *beta;
    void *pivots, *info;
    struct work_array work[WORK_KINDS];
    void *extras[PROBLEM_EXTRAS]; /* any other arguments, numbered by the routine's own file */
};

/* The last operand that is written. Blocks are counted in its columns. */
static inline struct view problem_result(const struct problem *problem)
{
    size_t index = PROBLEM_OPERANDS - 1;
    while (index > 0 && !problem->writes[index])
        index--;
    return problem->operands[index];
}

/* A work array and then its length, which has to be `least_length` or more, or -1 for a query. */
static inline void read_work(struct reader *reader, struct problem *problem, enum work_kind kind,
                             int64_t least_length)
{
    struct work_array *work = &problem->work[kind];
    work->base = read_pointer(reader);
    work->length_word = (size_t)(reader->word - reader->first_word);
    work->length = read_integer(reader);
    work->least_length = max_i64(1, least_length);
}

/* Whether the call only asks how long its work arrays should be. */
static inline bool problem_is_query(const struct problem *problem)
{
    bool is_query = false;
#pragma GCC unroll WORK_KINDS
    for (size_t kind = 0; kind < WORK_KINDS; kind++)
        is_query |= problem->work[kind].length == -1;
    return is_query;
}

static inline bool problem_lacks_work(const struct problem *problem)
{
    bool lacks = false;
#pragma GCC unroll WORK_KINDS
    for (size_t kind = 0; kind < WORK_KINDS; kind++)
        lacks |= problem->work[kind].length < problem->work[kind].least_length;
    return lacks;
}

#endif
