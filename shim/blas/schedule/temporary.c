#include "shim/blas/schedule/schedule.h"

/* A temporary that takes more than this part of the budget would narrow the call's blocks. */
enum { RESIDENT_PART = 16 };

struct view temporary_take(struct call *call, struct view shape)
{
    struct view temporary = shape;
    temporary.leading = max_i64(1, shape.rows);
    temporary.is_staged = view_bytes(shape) > call_budget(call, 0).selected_bytes / RESIDENT_PART;
    temporary.base =
        call->backend->allocate(call, add_u64(own_matrix_bytes(shape), 1), temporary.is_staged);
    if (!temporary.base)
        return temporary;
    CHECK(call->temporary_count < TEMPORARIES_MOST);
    call->temporaries[call->temporary_count++] = temporary.base;
    temporary.is_staged = temporary.is_staged || is_spilled(temporary.base, view_bytes(shape));
    return temporary;
}

void temporaries_release(struct call *call)
{
    stage_close(&call->stage);
    while (call->temporary_count > 0)
        call->backend->release(call->temporaries[--call->temporary_count]);
}
