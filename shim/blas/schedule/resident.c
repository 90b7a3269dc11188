#include "shim/blas/schedule/internal.h"

static struct view keep(struct call *call, struct view matrix)
{
    if (call->backend->resize(&call->stage.kept, own_matrix_bytes(matrix)))
        return view_packed(matrix, call->stage.kept.start);
    call->stage.uses_mapping = true;
    matrix.is_staged = false;
    return matrix;
}

static struct view keep_sparse(struct call *call, struct view matrix)
{
    const uint64_t bytes = own_matrix_bytes(matrix);
    const bool is_mapped = bytes <= call_budget(call, 0).inputs.address_room_bytes &&
                           call->backend->map_sparse(&call->stage.kept, bytes);
    return view_packed(matrix, is_mapped ? call->stage.kept.start : NULL);
}

struct view resident(struct call *call, struct view matrix, enum use use)
{
    struct stage *stage = &call->stage;
    switch (use) {
    case USE_UPDATE:
    case USE_OVERWRITE:
    case USE_READ:
        return slot_take(stage, &stage->result.slots[use == USE_READ], matrix,
                         use != USE_OVERWRITE);
    case USE_SCRATCH:
        return stage_scratch(stage, matrix);
    case USE_KEPT:
        return matrix.is_staged ? keep(call, matrix) : matrix;
    case USE_SPARSE:
        return matrix.is_staged ? keep_sparse(call, matrix) : matrix;
    case USE_IN_PLACE:
        if (matrix.is_staged)
            call->backend->pin(call, matrix);
        matrix.is_staged = false;
    }
    return matrix;
}

void block_store_triangle(struct call *call, struct triangle part)
{
    struct slot *slot = &call->stage.result.slots[0];
    slot_store(&call->stage, slot, (struct span){0, slot->source.columns}, part);
}

void block_store(struct call *call)
{
    block_store_triangle(call, (struct triangle){0});
}

void kept_lease(struct call *call, struct view matrix, struct view source)
{
    call->kept_bytes = matrix.is_staged ? own_matrix_bytes(matrix) : 0;
    call->cost.fixed_bytes += call->kept_bytes;
    lease_panels(call, source);
}

void kept_release(struct call *call)
{
    stage_close(&call->stage);
    workspace_release(&call->stage.kept);
    call->cost.fixed_bytes -= call->kept_bytes;
    call->kept_bytes = 0;
}
