#include "shim/blas/schedule/least_memory.h"

#include "planner/columns.h"

uint64_t least_memory_bytes(const struct call *call, const struct problem *problem)
{
    const struct routine *routine = call->binding->routine;
    const uint64_t kept_bytes = routine->kept_bytes ? routine->kept_bytes(problem) : 0;
    if (kept_bytes == 0)
        return 0;
    const struct column_blocks blocks = {.blas = call->cost,
                                         .rows = (uint64_t)problem->a.rows,
                                         .element_bytes = call->element->bytes,
                                         .bytes_per_column = view_column_bytes(problem->a),
                                         .pinned_bytes =
                                             add_u64(kept_bytes, TRANSFER_OVERHEAD_BYTES)};
    const struct estimate estimate = column_blocks_estimate(&blocks, 0);
    return estimate_bytes(&estimate, least_block_columns(&blocks));
}
