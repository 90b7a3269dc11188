#include "shim/blas/schedule/spare.h"

#include "planner/check.h"
#include "shim/spill/chunk.h"

/* A spare that takes more than this part of the budget would narrow the call's blocks. */
enum { RESIDENT_PART = 16 };

/* Changes the first of the call's spares that is `from`. */
static void relist(struct call *call, const void *from, void *to)
{
    size_t index = 0;
    while (index + 1 < SPARES_MOST && call->spares[index] != from)
        index++;
    CHECK(call->spares[index] == from);
    call->spares[index] = to;
}

struct view spare_take(struct call *call, struct view shape)
{
    struct view spare = shape;
    spare.leading = max_i64(1, shape.rows);
    spare.on_disk = view_bytes(shape) > call_budget(call, 0).selected_bytes / RESIDENT_PART;
    /* OpenBLAS's complex gemv reads one entry past the end of a row. */
    const uint64_t bytes = add_u64(view_bytes(shape), view_column_bytes(shape) + 1);
    spare.base = call->backend->allocate(call, bytes, spare.on_disk);
    spare.on_disk = spare.on_disk || (spare.base && is_spilled(spare.base, view_bytes(shape)));
    relist(call, NULL, spare.base);
    return spare;
}

void spare_release(struct call *call, struct view spare)
{
    stage_close(&call->stage);
    if (!spare.base)
        return;
    relist(call, spare.base, NULL);
    call->backend->release(spare.base);
}
