#include "planner/width.h"

uint64_t estimate_bytes(const struct estimate *estimate, uint64_t columns)
{
    const uint64_t per_column =
        add_u64(estimate->result_bytes_per_column,
                add_u64(estimate->temporary_bytes_per_column, estimate->reusable_bytes_per_column));
    uint64_t packing = mul_u64(estimate->packing_bytes_per_column, columns);
    if (estimate->packing_cap_bytes != 0)
        packing = min_u64(packing, estimate->packing_cap_bytes);
    return add_u64(estimate->fixed_bytes, add_u64(mul_u64(per_column, columns), packing));
}

/* The most columns, up to `most`, that `bytes` pay for; 0 if not even one. */
static uint64_t affordable_columns(const struct estimate *estimate, uint64_t bytes, uint64_t most)
{
    if (estimate_bytes(estimate, most) <= bytes)
        return most;
    uint64_t fitting = 0;
    uint64_t too_many = most;
    while (too_many - fitting > 1) {
        const uint64_t middle = fitting + (too_many - fitting) / 2;
        if (estimate_bytes(estimate, middle) <= bytes)
            fitting = middle;
        else
            too_many = middle;
    }
    return fitting;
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
    const uint64_t columns = affordable_columns(estimate, budget->selected_bytes, plan->columns);
    if (columns == plan->columns)
        return;
    plan->columns = max_u64(columns, 1);
    plan->limited_by = budget->constraint;

    const uint64_t bytes = estimate_bytes(estimate, plan->columns);
    const uint64_t hard_bytes = min_u64(budget->headroom_bytes, budget->inputs.workspace_cap_bytes);
    plan->policy_shortfall_bytes = sub_u64(bytes, budget->selected_bytes);
    plan->hard_shortfall_bytes = sub_u64(bytes, hard_bytes);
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
