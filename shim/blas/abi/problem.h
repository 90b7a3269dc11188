/* The column-major problem that a routine reads a call into. */
#ifndef SPILLWAY_BLAS_ABI_PROBLEM_H
#define SPILLWAY_BLAS_ABI_PROBLEM_H

#include "shim/blas/abi/arguments.h"

/* Raise these as routines need. A small call does not pay for the places that it leaves empty. */
enum { PROBLEM_OPERANDS = 6, PROBLEM_EXTRAS = 10 };

/* LAPACK's WORK, RWORK and IWORK, which hold elements, real numbers and integers. */
enum work_kind { WORK_ELEMENTS, WORK_REALS, WORK_INTEGERS, WORK_KINDS };

/* All zeroes if the routine has no such array. */
struct work_array {
    void *base;
    size_t length_word; /* the index of its length among the arguments; its address comes before */
    int64_t length;
    int64_t least_length;
    /*
     * Set where the least length varies with the library's tuning. With less than this, and less
     * than its answer to a query, the library may refuse the call, so that runs whole.
     */
    int64_t safe_length;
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
    char side, uplo, diagonal, transpose_a, transpose_b, job, second_job, range;
    int64_t increment_x, increment_y;
    const void *alpha, *beta;
    void *pivots, *info;
    struct work_array work[WORK_KINDS];
    void *const *words;           /* the call's, kept by a routine that passes some of them on */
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

/* square*n*n + each*n + more, for an n that is not negative, or INT64_MAX if that is larger. */
static inline int64_t work_length(int64_t square, int64_t each, int64_t more, int64_t order)
{
    const uint64_t n = (uint64_t)order;
    const uint64_t length =
        add_u64(mul_u64(add_u64(mul_u64((uint64_t)square, n), (uint64_t)each), n), (uint64_t)more);
    return (int64_t)min_u64(length, INT64_MAX);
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
