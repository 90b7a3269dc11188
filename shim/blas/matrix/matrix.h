/*
 * Matrices and their entries, in all four precisions. A view describes memory that its maker owns.
 * Nothing here has state, so any thread may call it.
 */
#ifndef SPILLWAY_BLAS_MATRIX_MATRIX_H
#define SPILLWAY_BLAS_MATRIX_MATRIX_H

#include "planner/common/common.h"

#include <string.h>

/* ---- element.c ---- */
/* The four precisions. Algorithms leave the arithmetic on elements to the real library. */

/* A complex number in either precision. Its start is also a valid real one. */
union scalar {
    float single[2];
    double twice[2];
};

struct element {
    char letter;
    bool is_complex;
    bool is_single;
    uint8_t bytes;
    union scalar zero;
    union scalar one;
    union scalar minus_one;
};

/* Initialisers, for code that is compiled for one precision. */
#define ELEMENT_TRAITS_s .letter = 's', .is_single = true, .bytes = 4
#define ELEMENT_TRAITS_d .letter = 'd', .bytes = 8
#define ELEMENT_TRAITS_c .letter = 'c', .is_complex = true, .is_single = true, .bytes = 8
#define ELEMENT_TRAITS_z .letter = 'z', .is_complex = true, .bytes = 16

extern const struct element element_s, element_d, element_c, element_z;

/* The precision of an element's real part. */
static inline const struct element *element_real(const struct element *element)
{
    return element->is_single ? &element_s : &element_d;
}

/* `is_real` says that the caller's number has no imaginary part, whatever the element. */
union scalar scalar_read(const struct element *element, const void *number, bool is_real);
bool scalar_equals(const struct element *element, const union scalar *a, const union scalar *b);
bool element_is_zero(const struct element *element, const void *number);

/* Arrays of real numbers in the element's precision. */
static inline void *real_address(const struct element *element, const void *array, int64_t index)
{
    return (char *)array + index * (int64_t)(element->is_single ? sizeof(float) : sizeof(double));
}

static inline double real_get(const struct element *element, const void *array, int64_t index)
{
    float single = 0;
    double twice = 0;
    if (element->is_single)
        memcpy(&single, real_address(element, array, index), sizeof single);
    else
        memcpy(&twice, real_address(element, array, index), sizeof twice);
    return element->is_single ? single : twice;
}

static inline void real_set(const struct element *element, void *array, int64_t index, double value)
{
    if (element->is_single)
        memcpy(real_address(element, array, index), &(float){(float)value}, sizeof(float));
    else
        memcpy(real_address(element, array, index), &value, sizeof value);
}

/* ---- view.c ---- */
/* Column-major matrices in someone else's memory. All pointer arithmetic on them is here. */

struct view {
    char *base;
    int64_t rows;
    int64_t columns;
    int64_t leading;
    uint32_t element_bytes;
    bool is_staged; /* the BLAS may be given it only once it has been made resident */
};

/* A run of rows or columns. */
struct span {
    int64_t first;
    int64_t count;
};

static inline int64_t span_end(struct span span)
{
    return span.first + span.count;
}

static inline struct span span_between(int64_t first, int64_t end)
{
    return (struct span){first, end > first ? end - first : 0};
}

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline struct span span_common(struct span a, struct span b)
{
    return span_between(max_i64(a.first, b.first), min_i64(span_end(a), span_end(b)));
}

/* The same run, counted from the other end of `total`. */
static inline struct span span_mirrored(struct span span, int64_t total)
{
    return (struct span){total - span_end(span), span.count};
}

static inline char *view_at(struct view view, int64_t row, int64_t column)
{
    return view.base + (column * view.leading + row) * view.element_bytes;
}

static inline struct view view_part(struct view view, struct span rows, struct span columns)
{
    view.base = view_at(view, rows.first, columns.first);
    view.rows = rows.count;
    view.columns = columns.count;
    return view;
}

/* An array as one column. */
static inline struct view view_of_array(const void *array, int64_t count, size_t element_bytes)
{
    return (struct view){(char *)array, count, 1, count, (uint32_t)element_bytes, false};
}

/* The same shape in memory at `base`, with no gaps. */
static inline struct view view_packed(struct view shape, void *base)
{
    return (struct view){base, shape.rows, shape.columns, shape.rows, shape.element_bytes, false};
}

static inline struct view view_rows(struct view view, struct span rows)
{
    return view_part(view, rows, (struct span){0, view.columns});
}

static inline struct view view_columns(struct view view, struct span columns)
{
    return view_part(view, (struct span){0, view.rows}, columns);
}

/* The rows of B that a matrix on its left pairs with these of its own; or its columns. */
static inline struct view view_paired(char side, struct view b, struct span span)
{
    return side == 'L' ? view_rows(b, span) : view_columns(b, span);
}

/* The rows in which these columns have a part of a triangle. With a `uplo` of '\0', all. */
static inline struct span triangle_rows(char uplo, struct span columns, int64_t rows)
{
    return span_between(uplo == 'L' ? columns.first : 0, uplo == 'U' ? span_end(columns) : rows);
}

static inline bool view_is_empty(struct view view)
{
    return view.rows == 0 || view.columns == 0;
}

static inline bool view_is_contiguous(struct view view)
{
    return view.rows == view.leading || view.columns == 1;
}

static inline uint64_t view_column_bytes(struct view view)
{
    return mul_u64((uint64_t)view.rows, view.element_bytes);
}

static inline uint64_t view_elements(struct view view)
{
    return mul_u64((uint64_t)view.rows, (uint64_t)view.columns);
}

static inline uint64_t view_bytes(struct view view)
{
    return mul_u64(view_column_bytes(view), (uint64_t)view.columns);
}

/* From its first byte to its last, with the padding between columns. */
uint64_t view_span_bytes(struct view view);

bool view_same(struct view a, struct view b);

/* Whether they share an element. With different leading dimensions, whether they might. */
bool view_overlaps(struct view a, struct view b);

/* A copy or a swap touches the elements, so its views must be resident. */
void view_copy(struct view to, struct view from);
void view_swap_columns(struct view view, int64_t a, int64_t b);

/* A matrix as the BLAS applies it: `flag` is 'N', 'T' or 'C'. */
struct operand {
    struct view stored;
    char flag;
};

static inline int64_t operand_rows(struct operand operand)
{
    return operand.flag == 'N' ? operand.stored.rows : operand.stored.columns;
}

static inline int64_t operand_columns(struct operand operand)
{
    return operand.flag == 'N' ? operand.stored.columns : operand.stored.rows;
}

static inline struct operand operand_part(struct operand operand, struct span rows,
                                          struct span columns)
{
    operand.stored = operand.flag == 'N' ? view_part(operand.stored, rows, columns)
                                         : view_part(operand.stored, columns, rows);
    return operand;
}

static inline struct operand as_stored(struct view view)
{
    return (struct operand){view, 'N'};
}

#endif
