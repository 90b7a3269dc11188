#include "shim/blas/schedule/internal.h"

#include <inttypes.h>

void explain_block(struct call *call, const struct width_plan *plan, uint64_t columns)
{
    const struct call_name name = call_name(call);
    if (plan->policy_shortfall_bytes > 0) {
        struct text text = {.length = 0};
        describe_shortfall(&text, name.text, plan);
        MESSAGE_ONCE("%s", text.bytes);
    } else if (settings()->verbose && columns != call->pass_columns) {
        struct text text = {.length = 0};
        describe_budget(&text, &plan->budget);
        message("%s: a block of %" PRIu64 " columns out of %" PRIu64
                ", limited by %s.\n  memory    %s",
                name.text, columns, plan->request.columns_left,
                describe_constraint(plan->limited_by), text.bytes);
    }
}

void explain_tiling(struct call *call, struct tiling tiling)
{
    if (settings()->verbose)
        message("%s: tiles of %" PRIu64 " rows and %" PRIu64 " columns, panels %" PRIu64
                " deep, slicing %s. The process holds %" PRIu64 " bytes.",
                call_name(call).text, tiling.rows, tiling.columns, tiling.panel_depth,
                slicing_name(tiling.slicing), call->detail.plan.budget.inputs.held_bytes);
}

/* What the process holds differs a little from run to run, and sizes are shown rounded. */
static uint64_t with_margin(uint64_t bytes)
{
    return round_up(add_u64(bytes, bytes / 16), MIB);
}

struct need {
    struct guard guard;
    uint64_t bytes;
};

static bool falls_short(uint64_t headroom_bytes, const void *context)
{
    const struct need *need = context;
    return sub_u64(headroom_bytes, budget_reserve(need->guard, headroom_bytes)) < need->bytes;
}

static void add_fix(struct text *text, uint64_t least_bytes, const struct budget *budget)
{
    const struct budget_inputs *inputs = &budget->inputs;
    const struct need need = {
        inputs->guard, add_u64(least_bytes, add_u64(inputs->promised_bytes, inputs->leased_bytes))};
    const uint64_t headroom_bytes = with_margin(bisect_last(0, UNBOUNDED, falls_short, &need));
    if (budget->constraint == CONSTRAINT_WORKSPACE_CAP)
        text_add(text, "raise workspace_cap to %s", SIZE(with_margin(least_bytes)));
    else if (budget->constraint == CONSTRAINT_ADDRESS_SPACE)
        text_add(text, "raise `ulimit -v`");
    else if (budget->source == HEADROOM_LIMIT)
        text_add(text, "raise the limit to %s",
                 SIZE(round_up(add_u64(headroom_bytes, inputs->held_bytes), MIB)));
    else
        text_add(text, "give the process %s more memory",
                 SIZE(sub_u64(headroom_bytes, budget->headroom_bytes)));
}

void describe_shortage(struct text *text, const char *routine, uint64_t least_bytes,
                       const struct budget *budget)
{
    text_add(text,
             "%s needs %s to run in blocks, so it runs whole and is paged, which can be very "
             "slow.\n  memory    ",
             routine, SIZE(least_bytes));
    describe_budget(text, budget);
    text_add(text, "\n  Fix: ");
    add_fix(text, least_bytes, budget);
    text_add(text, ".");
}

void explain_shortage(struct call *call, uint64_t least_bytes, const struct budget *budget)
{
    struct text text = {.length = 0};
    describe_shortage(&text, call_name(call).text, least_bytes, budget);
    MESSAGE_ONCE("%s", text.bytes);
}
