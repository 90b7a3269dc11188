#include "shim/blas/matrix/matrix.h"

#include <string.h>

uint64_t view_span_bytes(struct view view)
{
    if (view_is_empty(view))
        return 0;
    const uint64_t elements =
        add_u64(mul_u64((uint64_t)view.leading, (uint64_t)view.columns - 1), (uint64_t)view.rows);
    return mul_u64(elements, view.element_bytes);
}

bool view_same(struct view a, struct view b)
{
    return a.base == b.base && a.rows == b.rows && a.columns == b.columns && a.leading == b.leading;
}

bool view_overlaps(struct view a, struct view b)
{
    if ((uintptr_t)a.base > (uintptr_t)b.base)
        return view_overlaps(b, a);
    const uint64_t distance = (uintptr_t)b.base - (uintptr_t)a.base;
    if (view_is_empty(b) || distance >= view_span_bytes(a))
        return false;
    if (a.leading != b.leading || distance % a.element_bytes != 0)
        return true;
    /* In a's grid, b starts here. Its columns may run off the bottom, into the next one's top. */
    const int64_t row = (int64_t)(distance / a.element_bytes) % a.leading;
    const int64_t column = (int64_t)(distance / a.element_bytes) / a.leading;
    return row < a.rows || (row + b.rows > a.leading && column + 1 < a.columns);
}

void view_copy(struct view to, struct view from)
{
    for (int64_t column = 0; column < from.columns; column++)
        memcpy(view_at(to, 0, column), view_at(from, 0, column), view_column_bytes(from));
}

void view_swap_columns(struct view view, int64_t a, int64_t b)
{
    char buffer[1024];
    const uint64_t bytes = a == b ? 0 : view_column_bytes(view);
    for (uint64_t done = 0; done < bytes; done += sizeof buffer) {
        const uint64_t step = min_u64(sizeof buffer, bytes - done);
        memcpy(buffer, view_at(view, 0, a) + done, step);
        memcpy(view_at(view, 0, a) + done, view_at(view, 0, b) + done, step);
        memcpy(view_at(view, 0, b) + done, buffer, step);
    }
}
