#include "planner/blocking/blocking.h"

enum {
    /* Widths that the BLAS's register tiles divide. */
    COLUMN_GRAIN = 16,
    /* A product 128 deep runs about 4% below full speed, and one 64 deep up to 14%. */
    NARROW_PANEL_COLUMNS = 128,
    WIDE_PANEL_COLUMNS = 384
};

struct estimate column_blocks_estimate(const struct column_blocks *blocks, uint64_t panel_bytes)
{
    return column_block_estimate(blocks->blas, blocks->rows, blocks->element_bytes,
                                 blocks->bytes_per_column,
                                 add_u64(blocks->pinned_bytes, mul_u64(2, panel_bytes)));
}

uint64_t panel_bytes_plan(const struct column_blocks *blocks, uint64_t budget_bytes)
{
    const uint64_t column_bytes = padded_bytes(blocks->factor_column_bytes, PADDING_TO_READ);
    const uint64_t most_bytes =
        max_u64(min_u64(mul_u64(column_bytes, WIDE_PANEL_COLUMNS), max_u64(budget_bytes / 10, MIB)),
                column_bytes);
    const uint64_t least_bytes = min_u64(
        most_bytes, max_u64(mul_u64(column_bytes, NARROW_PANEL_COLUMNS), budget_bytes / 16));
    const struct budget budget = budget_of_bytes(budget_less_slack(budget_bytes));
    const struct width_request request = {.estimate = column_blocks_estimate(blocks, least_bytes),
                                          .columns_left = blocks->columns};
    struct width_plan plan = {0};
    width_plan(&budget, &request, &plan);
    const uint64_t used_bytes =
        estimate_bytes(&request.estimate, even_part(blocks->columns, plan.columns));
    return min_u64(most_bytes, least_bytes + sub_u64(budget.selected_bytes, used_bytes) / 2);
}

uint64_t least_block_columns(const struct column_blocks *blocks)
{
    return min_u64(TILE_FLOOR, divide_up(LEAST_BLOCK_BYTES, max_u64(blocks->bytes_per_column, 1)));
}

uint64_t panel_columns(uint64_t panel_bytes, uint64_t column_bytes)
{
    const uint64_t columns = panel_bytes / max_u64(padded_bytes(column_bytes, PADDING_TO_READ), 1);
    return columns > COLUMN_GRAIN ? round_down(columns, COLUMN_GRAIN) : max_u64(columns, 1);
}

bool rhs_stay_resident(uint64_t rhs_bytes, uint64_t budget_bytes)
{
    return rhs_bytes <= budget_bytes / 32;
}
