#include "shim/blas/kernels/kernels.h"

static void clear(struct call *call, struct view a, void *unused)
{
    (void)call, (void)unused;
    for (int64_t column = 0; column < a.columns; column++)
        memset(view_at(a, 0, column), 0, view_column_bytes(a));
}

void entries_clear(struct call *call, struct view a)
{
    compute(call, clear, a, NULL);
}

static void clear_outside(struct call *call, struct view a, void *uplo)
{
    const bool keeps_upper = *(char *)uplo == 'U';
    for (int64_t column = 0; column < a.columns; column++) {
        const struct span rows =
            keeps_upper ? span_between(column + 1, a.rows) : span_between(0, column);
        clear(call, view_part(a, rows, (struct span){column, 1}), NULL);
    }
}

void entries_clear_outside(struct call *call, char uplo, struct view a)
{
    compute(call, clear_outside, a, &uplo);
}

/* A tile's columns on both sides stay in the processor's cache while it is transposed. */
enum { TRANSPOSED_TILE = 32 };

/* Inline, so that each size of entry gets a loop of plain moves. */
static inline void move_entries(struct view to, struct operand from, size_t bytes)
{
    for (int64_t top = 0; top < to.rows; top += TRANSPOSED_TILE) {
        const int64_t end = min_i64(top + TRANSPOSED_TILE, to.rows);
        for (int64_t j = 0; j < to.columns; j++)
            for (int64_t i = top; i < end; i++)
                memcpy(view_at(to, i, j),
                       from.flag == 'N' ? view_at(from.stored, i, j) : view_at(from.stored, j, i),
                       bytes);
    }
}

static void conjugate(const struct element *element, struct view a)
{
    for (int64_t column = 0; column < a.columns; column++) {
        char *reals = view_at(a, 0, column);
        for (int64_t i = 1; i < 2 * a.rows; i += 2)
            real_set(element, reals, i, -real_get(element, reals, i));
    }
}

static void copy_entries(struct call *call, struct view to, void *source)
{
    const struct operand from = *(struct operand *)source;
    const size_t bytes = from.stored.element_bytes;
    const bool widens = bytes < to.element_bytes;
    if (widens)
        clear(call, to, NULL);
    if (from.flag == 'N' && !widens)
        view_copy(to, from.stored);
    else if (bytes == sizeof(float))
        move_entries(to, from, sizeof(float));
    else if (bytes == sizeof(double))
        move_entries(to, from, sizeof(double));
    else
        move_entries(to, from, 2 * sizeof(double));
    if (from.flag == 'C' && call->element->is_complex && !widens)
        conjugate(call->element, to);
}

void entries_copy(struct call *call, struct view to, struct operand from)
{
    compute(call, copy_entries, to, &from);
}

void entries_copy_reals(struct call *call, void *to, const void *from, int64_t count)
{
    const size_t bytes = element_real(call->element)->bytes;
    entries_copy(call, view_of_array(to, count, bytes),
                 as_stored(view_of_array(from, count, bytes)));
}

struct triangle_source {
    struct triangle part;
    struct view view;
};

static void copy_triangle(struct call *call, struct view to, void *source)
{
    (void)call;
    const struct triangle_source *from = source;
    for (int64_t column = 0; column < to.columns; column++) {
        const struct span one = {column, 1}, level = {from->part.diagonal_row + column, 1};
        const struct span rows =
            span_common(triangle_rows(from->part.uplo, level, to.rows), (struct span){0, to.rows});
        view_copy(view_part(to, rows, one), view_part(from->view, rows, one));
    }
}

void entries_copy_triangle(struct call *call, struct triangle part, struct view to,
                           struct view from)
{
    compute(call, copy_triangle, to, &(struct triangle_source){part, from});
}

static void mirror(struct call *call, struct view a, void *uplo)
{
    if (a.rows == 1) {
        if (call->element->is_complex)
            real_set(call->element, a.base, 1, 0);
        return;
    }
    const bool lower = *(char *)uplo == 'L';
    const struct span first = {0, a.rows / 2}, second = span_between(first.count, a.rows);
    const struct view below = view_part(a, second, first), above = view_part(a, first, second);
    copy_entries(call, lower ? above : below, &(struct operand){lower ? below : above, 'C'});
    mirror(call, view_part(a, first, first), uplo);
    mirror(call, view_part(a, second, second), uplo);
}

void entries_mirror(struct call *call, char uplo, struct view a)
{
    compute(call, mirror, a, &uplo);
}

/* As one row. */
static struct view diagonal_of(struct view a)
{
    a.rows = 1;
    a.leading++;
    return a;
}

void entries_set_unit_diagonal(struct call *call, struct view a)
{
    /* With a leading dimension of 0, every column is the same number. */
    const struct view ones = {WORD(&call->element->one), 1, a.columns, 0, a.element_bytes, false};
    entries_copy(call, diagonal_of(a), as_stored(ones));
}

static void find_zero(struct call *call, struct view row, void *place)
{
    int64_t *first = place;
    for (int64_t i = 0; i < row.columns && *first == 0; i++)
        if (element_is_zero(call->element, view_at(row, 0, i)))
            *first = i + 1;
}

int64_t entries_find_zero_on_diagonal(struct call *call, struct view a)
{
    int64_t place = 0;
    compute(call, find_zero, resident(call, diagonal_of(a), USE_UPDATE), &place);
    return place;
}

/* Without its sign, a number's bits rise with its magnitude, and those of a NaN are the highest. */
static inline uint64_t highest_bits(struct view a, size_t bytes)
{
    const uint64_t magnitude_bits = UINT64_MAX >> (65 - 8 * bytes);
    uint64_t highest = 0;
    for (int64_t column = 0; column < a.columns; column++) {
        const char *const end = view_at(a, a.rows, column);
        for (const char *real = view_at(a, 0, column); real < end; real += bytes) {
            uint64_t bits = 0;
            memcpy(&bits, real, bytes);
            highest = max_u64(highest, bits & magnitude_bits);
        }
    }
    return highest;
}

static void find_largest(struct call *call, struct view a, void *largest)
{
    const uint64_t bits =
        call->element->is_single ? highest_bits(a, sizeof(float)) : highest_bits(a, sizeof(double));
    *(double *)largest = real_get(call->element, &bits, 0);
}

double entries_largest(struct call *call, struct view a)
{
    double largest = 1;
    compute(call, find_largest, a, &largest);
    return largest;
}

static void add_to_pivots(struct call *call, struct view pivots, void *rows)
{
    for (int64_t i = 0; i < pivots.rows; i++)
        integer_set(call, pivots.base, i, integer_get(call, pivots.base, i) + *(int64_t *)rows);
}

void pivots_shift(struct call *call, void *pivots, struct span which, int64_t rows)
{
    const void *first = integer_address(call, pivots, which.first);
    compute(call, add_to_pivots, view_of_array(first, which.count, integer_bytes(call)), &rows);
}

static void skip_idle_pivots(struct call *call, struct view pivots, void *index)
{
    int64_t *last = index;
    while (*last >= 0 && integer_get(call, pivots.base, *last) == *last + 1)
        --*last;
}

int64_t pivots_last_swap(struct call *call, const void *pivots, int64_t count)
{
    int64_t last = count - 1;
    compute(call, skip_idle_pivots, view_of_array(pivots, count, integer_bytes(call)), &last);
    return last;
}
