#include "shim/blas/engine/spare.h"

#include "shim/spill/chunk.h"

#include <stdlib.h>

struct view spare_take(struct call *call, struct view shape)
{
    struct view spare = shape;
    spare.leading = max_i64(1, shape.rows);
    spare.on_disk = shape.on_disk || view_bytes(shape) > call_budget(call, 0).selected_bytes;
    if (call->dry) {
        spare.base = (char *)(uintptr_t)(DRY_SPARES_ADDRESS + call->dry->spare_bytes);
        call->dry->spare_bytes += view_bytes(shape);
        return spare;
    }
    reentry_guard_end(call->guard);
    /* OpenBLAS's complex gemv reads one entry past the end of a row. */
    spare.base = malloc(add_u64(view_bytes(shape), view_column_bytes(shape) + 1));
    call->guard = reentry_guard_begin();
    spare.on_disk = spare.on_disk || (spare.base && is_spilled(spare.base, view_bytes(shape)));
    return spare;
}

void spare_release(struct call *call, struct view spare)
{
    stage_close(&call->stage);
    if (call->dry)
        return;
    reentry_guard_end(call->guard);
    free(spare.base);
    call->guard = reentry_guard_begin();
}
