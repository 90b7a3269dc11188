#include "shim/blas/loops/loops.h"

/* Holding the factor saves reading it for each block, if it leaves room for blocks worth having. */
static bool can_pin(struct call *call, const struct block_needs *needs, uint64_t factor_bytes,
                    int64_t count)
{
    const struct estimate estimate =
        column_block_estimate(call->cost, (uint64_t)needs->rows, call->element->bytes,
                              needs->bytes_per_column, factor_bytes);
    const struct budget budget = call_budget(call, 0);
    return estimate_bytes(&estimate, min_u64((uint64_t)count, TILE_FLOOR)) <= budget.selected_bytes;
}

void solve_by_blocks(struct call *call, char side, struct view factor, struct view b,
                     rhs_step *step, const void *context)
{
    const bool in_rows = side == 'R';
    const int64_t count = in_rows ? b.rows : b.columns;
    const uint64_t length = (uint64_t)(in_rows ? b.columns : b.rows);
    struct block_needs needs = {.rows = factor.rows,
                                .bytes_per_column =
                                    b.is_staged ? mul_u64(length, b.element_bytes) : 0,
                                .factor = factor};
    const uint64_t factor_bytes = footprint_of(factor);
    stage_reopen(&call->stage, b);
    const bool pins = factor.is_staged && can_pin(call, &needs, factor_bytes, count);
    if (pins) {
        needs.pinned_bytes = factor_bytes;
        needs.factor = (struct view){0};
    }
    for (struct span span = {0}; next_block(call, &needs, count, &span);) {
        if (pins)
            factor = resident(call, factor, USE_IN_PLACE);
        const struct view source = in_rows ? view_rows(b, span) : view_columns(b, span);
        step(call, context, factor, resident(call, source, USE_UPDATE));
        block_store(call);
    }
    call_unpin_all(call);
}
