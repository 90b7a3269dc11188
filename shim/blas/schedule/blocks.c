#include "shim/blas/schedule/internal.h"

struct block_needs block_needs_of(struct view matrix, struct view factor)
{
    return (struct block_needs){.rows = matrix.rows,
                                .bytes_per_column =
                                    matrix.is_staged ? view_column_bytes(matrix) : 0,
                                .factor = factor};
}

int64_t panel_columns_allowed(int64_t columns)
{
    const uint64_t widest = settings()->block_columns;
    return widest ? (int64_t)min_u64((uint64_t)columns, widest) : columns;
}

void note_block(struct call *call, struct width_plan *plan, uint64_t columns)
{
    plan->policy_shortfall_bytes =
        sub_u64(estimate_bytes(&plan->request.estimate, columns), plan->budget.selected_bytes);
    struct call_detail *detail = &call->detail;
    if (detail->blocks == 0 || plan->policy_shortfall_bytes > detail->plan.policy_shortfall_bytes)
        detail->plan = *plan;
    detail->widest_columns = max_u64(detail->widest_columns, columns);
    detail->narrowest_columns =
        detail->blocks ? min_u64(detail->narrowest_columns, columns) : columns;
    call->backend->explain_block(call, plan, columns);
    detail->blocks++;
}

void note_tiling(struct call *call, struct tiling tiling)
{
    if (!call->has_told_tiling)
        call->backend->explain_tiling(call, tiling);
    call->has_told_tiling = true;
}

struct block_lease {
    struct call *call;
    struct width_request request;
    uint64_t least_columns;
    struct width_plan plan;
    uint64_t columns;
    uint64_t bytes;
};

/* A lease that is to shrink stays as it is for now, since the workspace still has the memory. */
static void choose_block(void *argument)
{
    struct block_lease *block = argument;
    struct call *call = block->call;
    struct budget budget = call->backend->budget_now(call);
    if (block->request.earlier_columns > 0)
        budget = budget_for_later_block(budget);
    width_plan(&budget, &block->request, &block->plan);
    block->columns = block_width(&block->plan, block->least_columns);
    block->bytes = estimate_bytes(&block->request.estimate, block->columns);
    call->backend->set_lease(&call->lease, max_u64(block->bytes, call->lease.bytes), true);
    call->backend->set_blas_part(
        &call->lease,
        call->lease.fixed_bytes + estimate_packing_bytes(&block->request.estimate, block->columns));
}

static void shrink_lease(void *argument)
{
    const struct block_lease *block = argument;
    block->call->backend->set_lease(&block->call->lease, block->bytes, true);
}

static void take_lease(struct block_lease *block)
{
    struct call *call = block->call;
    const uint64_t before_bytes = call->lease.bytes;
    call->backend->decide(choose_block, block);
    const bool grew = block->bytes > before_bytes || call->detail.blocks == 0;
    if (block->bytes < before_bytes) {
        stage_trim(&call->stage);
        call->backend->decide(shrink_lease, block);
    }
    if (call->detail.blocks == 0)
        call->lease.first_held_bytes = block->plan.budget.inputs.held_bytes;
    if (grew && call->detail.spilled_operand_bytes > 0)
        call->backend->make_room();
}

int64_t lease_block(struct call *call, const struct estimate *estimate, int64_t columns_left,
                    int64_t least_columns)
{
    struct block_lease block = {.call = call,
                                .request = {.estimate = *estimate,
                                            .columns_left = (uint64_t)columns_left,
                                            .block_columns = settings()->block_columns,
                                            .profile_columns = call->tuning.preferred_columns,
                                            .earlier_columns = call->pass_columns},
                                .least_columns = (uint64_t)least_columns};
    take_lease(&block);
    const uint64_t columns = block.columns;
    note_block(call, &block.plan, columns);
    if (call->pass_columns == 0)
        call->pass_budget_bytes = block.plan.budget.selected_bytes;
    call->pass_columns = columns;
    /* By the next block, the BLAS's packing of this one will show in RSS. */
    call->lease.resident_bytes = estimate_packing_bytes(estimate, columns);
    return (int64_t)columns;
}

bool pass_is_outdated(const struct call *call, const struct budget *budget)
{
    /* Below a few tiles' worth, there is no other way to partition the work. */
    const uint64_t then = max_u64(call->pass_budget_bytes, LEAST_BLOCK_BYTES);
    const uint64_t now = max_u64(budget->selected_bytes, LEAST_BLOCK_BYTES);
    return call->pass_columns > 0 && (now / 2 >= then || now <= then / 2);
}

int64_t panel_width(const struct call *call, struct view matrix)
{
    const uint64_t columns = (uint64_t)matrix.columns;
    return panel_columns_allowed((
        int64_t)(matrix.is_staged
                     ? min_u64(columns, panel_columns(call->panel_bytes, view_column_bytes(matrix)))
                     : columns));
}

int64_t most_blocks(const struct call *call, int64_t columns)
{
    return (int64_t)min_u64((uint64_t)columns, call->backend->most_parts);
}

int64_t merged_width(const struct call *call, int64_t width, int64_t total)
{
    return width *
           (int64_t)divide_up((uint64_t)total, mul_u64((uint64_t)width, call->backend->most_parts));
}

/* Where several blocks are taken as one, what streams past it counts once for each. */
static void merge_blocks(struct call *call, int64_t columns, struct span *block)
{
    const int64_t width = block->count;
    block->count = min_i64(merged_width(call, width, columns), columns - block->first);
    call->stage.panel_repeats = divide_up((uint64_t)block->count, (uint64_t)width) - 1;
    call->stage.hides_panels = columns >= TILE_FLOOR;
}

static struct column_blocks column_blocks_of(const struct call *call,
                                             const struct block_needs *needs, int64_t columns)
{
    return (struct column_blocks){
        .blas = call->cost,
        .rows = (uint64_t)needs->rows,
        .columns = (uint64_t)columns,
        .element_bytes = call->element->bytes,
        .bytes_per_column = needs->bytes_per_column,
        .pinned_bytes = needs->pinned_bytes,
        .factor_column_bytes = needs->factor.is_staged ? view_column_bytes(needs->factor) : 0};
}

bool next_block(struct call *call, const struct block_needs *needs, int64_t columns,
                struct span *block)
{
    const int64_t first = span_end(*block);
    call->stage.panel_repeats = 0;
    call->stage.hides_panels = false;
    if (first >= columns)
        return false;
    const struct column_blocks blocks = column_blocks_of(call, needs, columns - first);
    const struct budget budget = call_budget(call, 0);
    if (first == 0 || pass_is_outdated(call, &budget)) {
        call->pass_columns = 0;
        call->panel_bytes = panel_bytes_plan(&blocks, budget.selected_bytes);
        stage_trim(&call->stage);
    }
    const struct estimate estimate = column_blocks_estimate(&blocks, call->panel_bytes);
    call->detail.tile_rows = blocks.rows;
    *block = (struct span){first, lease_block(call, &estimate, columns - first,
                                              (int64_t)least_block_columns(&blocks))};
    const int64_t depth = needs->factor.is_staged ? panel_width(call, needs->factor) : 0;
    note_tiling(
        call, (struct tiling){blocks.rows, (uint64_t)block->count, (uint64_t)depth, SLICING_NONE});
    merge_blocks(call, columns, block);
    return true;
}

static uint64_t least_bytes_with(struct blas_cost cost, struct view a, uint64_t kept_bytes)
{
    const struct column_blocks blocks = {.blas = cost,
                                         .rows = (uint64_t)a.rows,
                                         .element_bytes = a.element_bytes,
                                         .bytes_per_column = view_column_bytes(a),
                                         .pinned_bytes = kept_bytes};
    const struct estimate estimate = column_blocks_estimate(&blocks, 0);
    return estimate_bytes(&estimate, least_block_columns(&blocks));
}

uint64_t least_memory_bytes(const struct call *call, const struct problem *problem)
{
    const struct routine *routine = call->binding->routine;
    const uint64_t kept_bytes = routine->kept_bytes ? routine->kept_bytes(problem) : 0;
    return kept_bytes == 0 ? 0
                           : least_bytes_with(call->cost, problem->a,
                                              add_u64(kept_bytes, TRANSFER_OVERHEAD_BYTES));
}

bool call_can_keep(const struct call *call, struct view matrix, uint64_t kept_bytes)
{
    const uint64_t bytes = least_bytes_with(call->cost, matrix, kept_bytes);
    return kept_bytes == 0 || bytes <= call_budget(call, bytes).selected_bytes;
}

void lease_panels(struct call *call, struct view matrix)
{
    const struct column_blocks blocks =
        column_blocks_of(call, &(struct block_needs){.factor = matrix}, 1);
    stage_close(&call->stage);
    call->panel_bytes = panel_bytes_plan(&blocks, call_budget(call, 0).selected_bytes);
    take_lease(&(struct block_lease){
        call, .request = {column_blocks_estimate(&blocks, call->panel_bytes), .columns_left = 1}});
}
