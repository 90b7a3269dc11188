/* Reads a call's words as flags, sizes, numbers and matrices. */
#ifndef SPILLWAY_BLAS_ABI_ARGUMENTS_H
#define SPILLWAY_BLAS_ABI_ARGUMENTS_H

#include "planner/common/likely.h"
#include "shim/blas/abi/words.h"
#include "shim/blas/matrix/element.h"
#include "shim/blas/matrix/view.h"

#include <string.h>

enum convention { CONVENTION_FORTRAN, CONVENTION_CBLAS, CONVENTION_GFORTRAN };

/* How one library's symbol takes its arguments. */
struct dialect {
    const struct element *element;
    bool by_value; /* CBLAS */
    bool wide_integers;
};

/* Reads arguments in order, and checks them as the reference BLAS does. */
struct reader {
    void *const *first_word;
    void *const *word;
    const double *real;
    const struct element *element;
    bool by_value;
    bool wide_integers;
    bool row_major;
    bool bad;
};

/* CBLAS numbers its flags by tens: 101 is row-major, 111 to 113 are N, T and C, and so on. */
enum {
    CBLAS_ORDER = 101,
    CBLAS_TRANSPOSE = 111,
    CBLAS_UPLO = 121,
    CBLAS_DIAG = 131,
    CBLAS_SIDE = 141
};

static inline void *read_pointer(struct reader *reader)
{
    return *reader->word++;
}

/* As a branch, which costs a tiny call less than gathering flags does. */
static inline void require(struct reader *reader, bool condition)
{
    if (!UNLIKELY(!condition))
        return;
    reader->bad = true;
}

static inline char read_choice(struct reader *reader, const char letters[3], int32_t first_code)
{
    const void *word = read_pointer(reader);
    const uint32_t index = (uint32_t)(uintptr_t)word - (uint32_t)first_code;
    const char coded = (char)(index < 3 ? letters[index] : '\0');
    const char letter = (char)(reader->by_value ? coded : *(const char *)word & ~('a' - 'A'));
    if (__builtin_expect(letter == letters[0], true))
        return letters[0];
    require(reader, letter && (letter == letters[1] || letter == letters[2]));
    return letter;
}

static inline struct reader reader_of(struct dialect dialect, const struct arguments *arguments)
{
    struct reader reader = {.first_word = arguments->words,
                            .word = arguments->words,
                            .real = arguments->reals,
                            .element = dialect.element,
                            .by_value = dialect.by_value,
                            .wide_integers = dialect.wide_integers};
    if (reader.by_value)
        reader.row_major = read_choice(&reader, "RC", CBLAS_ORDER) == 'R';
    return reader;
}

static inline char read_transpose(struct reader *reader)
{
    return read_choice(reader, "NTC", CBLAS_TRANSPOSE);
}

/* For the routines that take only N and T in a real precision, and N and C in a complex one. */
static inline char read_adjoint(struct reader *reader)
{
    return read_choice(reader, reader->element->is_complex ? "NC" : "NT", 0);
}

/* A row-major matrix is a column-major one transposed, which swaps these two kinds of flag. */
static inline char read_uplo(struct reader *reader)
{
    return read_choice(reader, reader->row_major ? "LU" : "UL", CBLAS_UPLO);
}

static inline char read_side(struct reader *reader)
{
    return read_choice(reader, reader->row_major ? "RL" : "LR", CBLAS_SIDE);
}

static inline char read_diagonal(struct reader *reader)
{
    return read_choice(reader, "NU", CBLAS_DIAG);
}

static inline int64_t integer_at(const void *address, bool wide)
{
    int64_t wide_value = 0;
    int32_t value = 0;
    if (wide)
        memcpy(&wide_value, address, sizeof wide_value);
    else
        memcpy(&value, address, sizeof value);
    return wide ? wide_value : value;
}

static inline int64_t read_integer(struct reader *reader)
{
    void *const *word = reader->word++;
    return integer_at(reader->by_value ? (const void *)word : *word, reader->wide_integers);
}

static inline int64_t read_size(struct reader *reader)
{
    const int64_t size = read_integer(reader);
    require(reader, size >= 0);
    return size;
}

/* Where the number is. CBLAS passes a real one by value. */
static inline const void *read_scalar(struct reader *reader, bool is_real)
{
    if (reader->by_value && (is_real || !reader->element->is_complex))
        return reader->real++;
    return read_pointer(reader);
}

/* A matrix's address and leading dimension, given its shape as the caller sees it. */
static inline struct view read_matrix(struct reader *reader, int64_t rows, int64_t columns)
{
    struct view view = {.base = read_pointer(reader),
                        .rows = reader->row_major ? columns : rows,
                        .columns = reader->row_major ? rows : columns,
                        .element_bytes = reader->element->bytes};
    view.leading = read_size(reader);
    require(reader, view.leading > 0 && view.leading >= view.rows);
    return view;
}

/* The same for one that is `rows` by `columns` once its flag is applied. */
static inline struct view read_operand(struct reader *reader, char flag, int64_t rows,
                                       int64_t columns)
{
    return read_matrix(reader, flag == 'N' ? rows : columns, flag == 'N' ? columns : rows);
}

#endif
