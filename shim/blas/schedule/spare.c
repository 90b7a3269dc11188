#include "shim/blas/schedule/spare.h"

#include "planner/check.h"
#include "shim/alloc/allocate.h"
#include "shim/blas/schedule/interruption.h"
#include "shim/spill/chunk.h"

#include <stdlib.h>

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
    if (call->dry) {
        spare.base = (char *)(uintptr_t)(DRY_SPARES_ADDRESS + call->dry->spare_bytes);
        call->dry->spare_bytes += view_bytes(shape);
        return spare;
    }
    /* OpenBLAS's complex gemv reads one entry past the end of a row. */
    const uint64_t bytes = add_u64(view_bytes(shape), view_column_bytes(shape) + 1);
    spare.base = spare.on_disk ? allocate_spilled(bytes) : NULL;
    if (!spare.base) {
        call_guard_lift();
        spare.base = malloc(bytes);
        call_guard_restore();
    }
    spare.on_disk = spare.on_disk || (spare.base && is_spilled(spare.base, view_bytes(shape)));
    relist(call, NULL, spare.base);
    return spare;
}

void spare_release(struct call *call, struct view spare)
{
    stage_close(&call->stage);
    if (call->dry || !spare.base)
        return;
    relist(call, spare.base, NULL);
    if (release_if_large(spare.base))
        return;
    call_guard_lift();
    free(spare.base);
    call_guard_restore();
}
