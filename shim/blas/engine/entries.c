#include "shim/blas/engine/entries.h"

#include "shim/blas/engine/kernels.h"

void entries_copy(const struct call *call, struct view to, struct view from)
{
    if (!call->dry)
        view_copy(to, from);
}

void entries_clear_below_diagonal(const struct call *call, struct view a)
{
    if (!call->dry)
        view_clear_below_diagonal(a);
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
