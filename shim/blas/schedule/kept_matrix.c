#include "shim/blas/schedule/kept_matrix.h"

#include "shim/blas/schedule/blocks.h"

/* OpenBLAS's complex gemv reads one entry past the end of a row, so there is a spare column. */
uint64_t kept_matrix_bytes(struct view shape)
{
    return add_u64(view_bytes(shape), view_column_bytes(shape));
}

struct kept_matrix kept_matrix_take(struct call *call, struct view spare, struct view source)
{
    struct kept_matrix kept = {spare, .leased_bytes = spare.on_disk ? kept_matrix_bytes(spare) : 0};
    call->cost.fixed_bytes += kept.leased_bytes;
    lease_panels(call, source);
    if (spare.on_disk && call->backend->resize(&call->stage.kept, kept.leased_bytes))
        kept.view.base = call->stage.kept.start;
    else
        call->stage.uses_mapping |= spare.on_disk;
    kept.view.on_disk = false;
    return kept;
}

void kept_matrix_release(struct call *call, const struct kept_matrix *kept)
{
    stage_close(&call->stage);
    workspace_release(&call->stage.kept);
    call->cost.fixed_bytes -= kept->leased_bytes;
}
