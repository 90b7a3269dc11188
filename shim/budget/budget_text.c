#include "shim/budget/budget.h"

static void add_headroom(struct text *text, const struct budget *budget)
{
    if (budget->source == HEADROOM_LIMIT)
        text_add(text, "%s limit - %s in use", SIZE(budget->inputs.limit_bytes),
                 SIZE(budget->inputs.held_bytes));
    else
        text_add(text, "%s headroom (%s)", SIZE(budget->headroom_bytes),
                 headroom_source_name(budget->source));
}

void describe_budget(struct text *text, const struct budget *budget)
{
    const struct budget_inputs *inputs = &budget->inputs;
    if (budget->automatic_bytes == UNBOUNDED) {
        text_add(text, "unlimited, since %s",
                 inputs->guard.kind == GUARD_OFF ? "the guard is off" : "no limit is known");
    } else {
        text_add(text, "%s usable = ", SIZE(budget->automatic_bytes));
        add_headroom(text, budget);
        text_add(text, " - %s reserve - %s promised - %s leased", SIZE(budget->reserve_bytes),
                 SIZE(inputs->promised_bytes), SIZE(inputs->leased_bytes));
    }
    if (budget->selected_bytes < budget->automatic_bytes)
        text_add(text, "; lowered to %s by %s", SIZE(budget->selected_bytes),
                 describe_constraint(budget->constraint));
}

static void add_fix(struct text *text, const struct width_plan *plan)
{
    const struct budget *budget = &plan->budget;
    if (budget->constraint == CONSTRAINT_WORKSPACE_CAP)
        text_add(text, "raise workspace_cap to %s or more", SIZE(plan->workspace_bytes));
    else if (budget->constraint == CONSTRAINT_PROFILE)
        text_add(text, "run spillway calibrate again, or unset profile");
    else if (budget->constraint == CONSTRAINT_ADDRESS_SPACE)
        text_add(text, "raise `ulimit -v`");
    else if (budget->source == HEADROOM_SYSTEM)
        text_add(text, "free more memory on this host, or use fewer BLAS threads");
    else
        text_add(text, "raise the %s, or use fewer BLAS threads",
                 budget->source == HEADROOM_CGROUP ? "cgroup's limit"
                                                   : headroom_source_name(budget->source));
}

void describe_shortfall(struct text *text, const char *subject, const struct width_plan *plan)
{
    const uint64_t fixed_bytes = plan->request.estimate.fixed_bytes;
    text_add(text, "the smallest block of %s is %s over its budget, and is used anyway.\n", subject,
             SIZE(plan->policy_shortfall_bytes));
    text_add(text, "  block     %s = %s fixed + %s for its columns\n  memory    ",
             SIZE(plan->workspace_bytes), SIZE(fixed_bytes),
             SIZE(sub_u64(plan->workspace_bytes, fixed_bytes)));
    describe_budget(text, &plan->budget);
    if (plan->hard_shortfall_bytes > 0)
        text_add(text, "\n  It is also %s over the %s itself.", SIZE(plan->hard_shortfall_bytes),
                 plan->budget.inputs.workspace_cap_bytes < plan->budget.headroom_bytes
                     ? "cap"
                     : "headroom");
    text_add(text, "\n  Fix: ");
    add_fix(text, plan);
    text_add(text, ".");
}

const char *describe_constraint(enum constraint constraint)
{
    switch (constraint) {
    case CONSTRAINT_AUTOMATIC:
        return "the usable memory";
    case CONSTRAINT_PROFILE:
        return "the profile";
    case CONSTRAINT_COLUMNS_LEFT:
        return "the number of columns";
    case CONSTRAINT_EARLIER_BLOCK:
        return "an earlier block";
    case CONSTRAINT_ADDRESS_SPACE:
        return "`ulimit -v`";
    default:
        return constraint_name(constraint);
    }
}
