#include "tests/injector/budget.h"
#include "shim/blas/schedule/internal.h"
#include "tests/injector/events.h"
#include "tests/injector/scope.h"
#include "tests/injector/wrap.h"

WRAPS(budget_for_call);
WRAPS(lease_budget);
WRAPS(product_tiles_plan);
WRAPS(panel_bytes_plan);
WRAPS(column_blocks_estimate);
WRAPS(least_memory_bytes);
WRAPS(call_can_keep);

#define MOST_BYTES (64 * MIB)

static struct {
    uint64_t bytes;
    uint64_t least_bytes;
    bool has_tiles;
    bool outdated;         /* at the last look that a running pass took */
    uint64_t columns_left; /* before the last block of full columns */
    uint64_t block_columns;
} now;

void forget_budget(void)
{
    memset(&now, 0, sizeof now);
}

/* Room for between a sixteenth and twice the spilled operands, and at times to hold a few chunks.
 */
static void draw_budget(const struct call *call)
{
    static const uint64_t parts[] = {1, 2, 2, 2, 4, 4, 8, 16};
    const uint64_t part = parts[event_below(EVENT_BUDGET_SAGS, sizeof parts / sizeof *parts)];
    const uint64_t room_bytes = call->detail.spilled_operand_bytes / part + 1;
    now.least_bytes = call->cost.fixed_bytes + room_bytes / 4;
    now.bytes = call->cost.fixed_bytes + room_bytes + event_below(EVENT_BUDGET_SAGS, room_bytes);
    if (event_below(EVENT_BUDGET_SAGS, 6) == 0)
        now.bytes += 6 * MIB;
}

static void move_budget(void)
{
    if (now.bytes / 2 >= now.least_bytes && event_strikes(EVENT_BUDGET_HALVES))
        now.bytes /= 2;
    else if (now.bytes * 2 <= MOST_BYTES && event_strikes(EVENT_BUDGET_DOUBLES))
        now.bytes *= 2;
    else if (event_strikes(EVENT_BUDGET_SAGS))
        now.bytes -= (now.bytes - now.least_bytes) / 3;
}

/* A lease is taken by the budget that the call saw last. */
struct budget __wrap_lease_budget(const struct lease *lease, uint64_t profile_workspace_bytes)
{
    struct budget budget = __real_lease_budget(lease, profile_workspace_bytes);
    if (scope_is_deciding())
        budget.automatic_bytes = budget.selected_bytes = 0;
    else if (scope_call() && now.bytes > 0)
        budget.automatic_bytes = budget.selected_bytes = now.bytes;
    return budget;
}

struct budget __wrap_budget_for_call(const struct lease *lease, uint64_t wanted_bytes,
                                     uint64_t profile_workspace_bytes)
{
    struct budget budget = __real_budget_for_call(lease, wanted_bytes, profile_workspace_bytes);
    const struct call *call = scope_call();
    if (scope_is_deciding()) /* nothing fits, so every call with a spilled operand is blocked */
        budget.automatic_bytes = budget.selected_bytes = 0;
    if (!call)
        return budget;
    if (now.bytes == 0)
        draw_budget(call);
    if (call->pass_columns > 0)
        move_budget();
    budget.automatic_bytes = budget.selected_bytes = now.bytes;
    if (call->pass_columns > 0)
        now.outdated = pass_is_outdated(call, &budget);
    now.block_columns = call->pass_columns;
    return budget;
}

/* So that a call is blocked although nothing fits while it is decided. */
uint64_t __wrap_least_memory_bytes(const struct call *call, const struct problem *problem)
{
    return scope_is_deciding() ? 0 : __real_least_memory_bytes(call, problem);
}

/* Our budgets are too small for any triangle. */
bool __wrap_call_can_keep(const struct call *call, struct view matrix, uint64_t kept_bytes)
{
    (void)call, (void)matrix, (void)kept_bytes;
    return !event_strikes(EVENT_NO_ROOM_TO_KEEP);
}

struct product_tiles __wrap_product_tiles_plan(const struct product_shape *shape,
                                               struct blas_cost blas, const struct machine *machine,
                                               uint64_t budget_bytes, uint64_t widest)
{
    if (now.has_tiles)
        event_count(now.outdated ? EVENT_NEW_PASS_FOR_BUDGET : EVENT_NEW_PASS_FOR_TILES);
    now.has_tiles = true;
    return __real_product_tiles_plan(shape, blas, machine, budget_bytes, widest);
}

/* Each loop starts with a plan. One for the columns that the last block left is a new pass. */
uint64_t __wrap_panel_bytes_plan(const struct column_blocks *blocks, uint64_t budget_bytes)
{
    if (blocks->columns + now.block_columns == now.columns_left)
        event_count(EVENT_NEW_PASS_OF_COLUMNS);
    return __real_panel_bytes_plan(blocks, budget_bytes);
}

struct estimate __wrap_column_blocks_estimate(const struct column_blocks *blocks,
                                              uint64_t panel_bytes)
{
    now.columns_left = blocks->columns;
    return __real_column_blocks_estimate(blocks, panel_bytes);
}
