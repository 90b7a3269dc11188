#include "shim/blas/kernels/entries.h"

#include "shim/blas/kernels/kernels.h"

void entries_copy(const struct call *call, struct view to, struct view from)
{
    if (!call->dry)
        view_copy(to, from);
}

void entries_copy_reals(const struct call *call, void *to, const void *from, int64_t count)
{
    if (!call->dry)
        memcpy(to, from, (size_t)count * element_real(call->element)->bytes);
}

void entries_clear(const struct call *call, struct view a)
{
    for (int64_t column = 0; !call->dry && column < a.columns; column++)
        memset(view_at(a, 0, column), 0, view_column_bytes(a));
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

void entries_convert(const struct call *call, struct view to, struct operand from)
{
    const size_t bytes = from.stored.element_bytes;
    const bool widens = bytes < to.element_bytes;
    if (call->dry)
        return;
    if (widens)
        entries_clear(call, to);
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

void entries_copy_triangle(const struct call *call, struct triangle part, struct view to,
                           struct view from)
{
    for (int64_t column = 0; !call->dry && column < to.columns; column++) {
        const struct span one = {column, 1};
        const struct span rows = span_common(
            triangle_rows(part.uplo, (struct span){part.diagonal_row + column, 1}, to.rows),
            (struct span){0, to.rows});
        view_copy(view_part(to, rows, one), view_part(from, rows, one));
    }
}

void entries_mirror(const struct call *call, char uplo, struct view a)
{
    if (call->dry)
        return;
    if (a.rows == 1) {
        if (call->element->is_complex)
            real_set(call->element, a.base, 1, 0);
        return;
    }
    const struct span first = {0, a.rows / 2}, second = span_between(first.count, a.rows);
    const struct view below = view_part(a, second, first), above = view_part(a, first, second);
    entries_convert(call, uplo == 'L' ? above : below,
                    (struct operand){uplo == 'L' ? below : above, 'C'});
    entries_mirror(call, uplo, view_part(a, first, first));
    entries_mirror(call, uplo, view_part(a, second, second));
}

void entries_set_unit_diagonal(const struct call *call, struct view a)
{
    for (int64_t i = 0; !call->dry && i < a.columns; i++)
        memcpy(view_at(a, i, i), &call->element->one, a.element_bytes);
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

double entries_largest(const struct call *call, struct view a)
{
    if (call->dry)
        return 1;
    const uint64_t bits =
        call->element->is_single ? highest_bits(a, sizeof(float)) : highest_bits(a, sizeof(double));
    return real_get(call->element, &bits, 0);
}

void entries_clear_outside(const struct call *call, char uplo, struct view a)
{
    for (int64_t column = 0; !call->dry && column < a.columns; column++)
        entries_clear(
            call,
            view_part(a, uplo == 'U' ? span_between(column + 1, a.rows) : span_between(0, column),
                      (struct span){column, 1}));
}

void entries_swap_columns(const struct call *call, struct view a, const void *pivots, int64_t count)
{
    for (int64_t column = count - 1; !call->dry && column >= 0; column--)
        view_swap_columns(a, column, integer_get(call, pivots, column) - 1);
}

int64_t entries_find_zero_on_diagonal(struct call *call, struct view a)
{
    struct view diagonal = view_rows(a, (struct span){0, 1});
    diagonal.leading++;
    diagonal = block_load(&call->stage, diagonal);
    for (int64_t i = 0; !call->dry && i < diagonal.columns; i++)
        if (element_is_zero(call->element, view_at(diagonal, 0, i)))
            return i + 1;
    return 0;
}

void pivots_shift(const struct call *call, void *pivots, struct span which, int64_t rows)
{
    for (int64_t i = which.first; !call->dry && i < span_end(which); i++)
        integer_set(call, pivots, i, integer_get(call, pivots, i) + rows);
}

int64_t pivots_last_swap(const struct call *call, const void *pivots, int64_t count)
{
    int64_t last = count - 1;
    while (!call->dry && last >= 0 && integer_get(call, pivots, last) == last + 1)
        last--;
    return last;
}
