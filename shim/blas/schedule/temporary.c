#include "shim/blas/schedule/temporary.h"

#include "planner/check.h"
#include "shim/blas/schedule/resident.h"
#include "shim/spill/chunk.h"

/* A spare that takes more than this part of the budget would narrow the call's blocks. */
enum { RESIDENT_PART = 16 };

struct view spare_take(struct call *call, struct view shape)
{
    struct view spare = shape;
    spare.leading = max_i64(1, shape.rows);
    spare.is_staged = view_bytes(shape) > call_budget(call, 0).selected_bytes / RESIDENT_PART;
    spare.base =
        call->backend->allocate(call, add_u64(own_matrix_bytes(shape), 1), spare.is_staged);
    if (!spare.base)
        return spare;
    CHECK(call->spare_count < SPARES_MOST);
    call->spares[call->spare_count++] = spare.base;
    spare.is_staged = spare.is_staged || is_spilled(spare.base, view_bytes(shape));
    return spare;
}

void spares_release(struct call *call)
{
    stage_close(&call->stage);
    while (call->spare_count > 0)
        call->backend->release(call->spares[--call->spare_count]);
}
