#include "planner/blocking/blocking.h"

uint64_t estimate_packing_bytes(const struct estimate *estimate, uint64_t columns)
{
    const uint64_t bytes = mul_u64(estimate->packing_bytes_per_column, columns);
    return estimate->packing_cap_bytes != 0 ? min_u64(bytes, estimate->packing_cap_bytes) : bytes;
}

uint64_t estimate_bytes(const struct estimate *estimate, uint64_t columns)
{
    const uint64_t per_column =
        add_u64(estimate->result_bytes_per_column,
                add_u64(estimate->temporary_bytes_per_column, estimate->reusable_bytes_per_column));
    const uint64_t packing = estimate_packing_bytes(estimate, columns);
    return add_u64(estimate->fixed_bytes, add_u64(mul_u64(per_column, columns), packing));
}

static bool is_affordable(uint64_t columns, const void *context)
{
    const struct width_plan *plan = context;
    return estimate_bytes(&plan->request.estimate, columns) <= plan->budget.selected_bytes;
}

/* A maximum of 0 is unset. */
static void narrow(struct width_plan *plan, uint64_t maximum, enum constraint constraint)
{
    if (maximum != 0 && maximum < plan->columns) {
        plan->columns = maximum;
        plan->limited_by = constraint;
    }
}

static void narrow_to_budget(struct width_plan *plan)
{
    const struct budget *budget = &plan->budget;
    const struct estimate *estimate = &plan->request.estimate;
    if (is_affordable(plan->columns, plan))
        return;
    plan->columns = max_u64(bisect_last(0, plan->columns, is_affordable, plan), 1);
    plan->limited_by = budget->constraint;

    const uint64_t bytes = estimate_bytes(estimate, plan->columns);
    const uint64_t hard_bytes = min_u64(budget->headroom_bytes, budget->inputs.workspace_cap_bytes);
    plan->policy_shortfall_bytes = sub_u64(bytes, budget->selected_bytes);
    plan->hard_shortfall_bytes = sub_u64(bytes, hard_bytes);
}

static uint64_t reserve_left_bytes(const struct budget *budget)
{
    return min_u64(budget->reserve_bytes,
                   bound_less(budget->headroom_bytes, budget->selected_bytes));
}

static struct budget with_loan(struct budget budget, uint64_t lent_bytes)
{
    if (budget.constraint != CONSTRAINT_AUTOMATIC)
        return budget;
    budget.selected_bytes =
        min_u64(add_u64(budget.selected_bytes, lent_bytes),
                min_u64(budget.inputs.workspace_cap_bytes, budget.inputs.profile_workspace_bytes));
    return budget;
}

struct budget budget_for_later_block(struct budget budget)
{
    return with_loan(budget, min_u64(reserve_left_bytes(&budget) / 2, MIB));
}

uint64_t budget_most_kept_bytes(struct budget budget)
{
    const uint64_t spoken_for = add_u64(budget.inputs.promised_bytes, budget.inputs.leased_bytes);
    const uint64_t enforced_bytes =
        min_u64(budget.inputs.system_available_bytes, budget.inputs.cgroup_available_bytes);
    return min_u64(min_u64(with_loan(budget, reserve_left_bytes(&budget)).selected_bytes,
                           budget.inputs.address_room_bytes),
                   bound_less(enforced_bytes, add_u64(spoken_for, budget.reserve_bytes / 2)));
}

bool width_plan(const struct budget *budget, const struct width_request *request,
                struct width_plan *plan)
{
    if (request->columns_left < 1)
        return false;
    /* Built apart, since a replay may pass the plan's own budget and request. */
    struct width_plan made = {.budget = *budget,
                              .request = *request,
                              .columns = request->columns_left,
                              .limited_by = CONSTRAINT_COLUMNS_LEFT};
    const struct budget_inputs *inputs = &budget->inputs;
    if (inputs->guard.kind != GUARD_OFF) {
        narrow(&made, request->block_columns, CONSTRAINT_BLOCK_COLUMNS);
        narrow(&made, request->profile_columns, CONSTRAINT_PROFILE);
        narrow(&made, request->earlier_columns, CONSTRAINT_EARLIER_BLOCK);
        narrow_to_budget(&made);
    }
    made.workspace_bytes = estimate_bytes(&request->estimate, made.columns);
    made.process_peak_bytes = add_u64(add_u64(inputs->held_bytes, inputs->promised_bytes),
                                      add_u64(inputs->leased_bytes, made.workspace_bytes));
    *plan = made;
    return true;
}
