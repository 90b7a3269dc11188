#include "planner/budget/budget.h"

#include "planner/common/common.h"

/* A reserve is the larger of `floor_bytes` and 1/`share` of the headroom, but at most 1/`most`. */
struct reserve_rule {
    uint64_t floor_bytes;
    uint64_t share;
    uint64_t most;
};

static const struct reserve_rule reserve_rules[] = {
    [GUARD_RELAXED] = {256 * MIB, 40, 16},
    [GUARD_BALANCED] = {512 * MIB, 20, 8},
    [GUARD_STRICT] = {GIB, 10, 4},
};

struct budget_inputs budget_no_inputs(void)
{
    return (struct budget_inputs){
        .guard = {.kind = GUARD_BALANCED},
        .system_available_bytes = UNBOUNDED,
        .cgroup_available_bytes = UNBOUNDED,
        .limit_bytes = UNBOUNDED,
        .job_available_bytes = UNBOUNDED,
        .workspace_cap_bytes = UNBOUNDED,
        .profile_workspace_bytes = UNBOUNDED,
        .address_room_bytes = UNBOUNDED,
    };
}

void budget_inputs_hold(struct budget_inputs *inputs, uint64_t bytes)
{
    inputs->held_bytes = add_u64(inputs->held_bytes, bytes);
    inputs->system_available_bytes = bound_less(inputs->system_available_bytes, bytes);
    inputs->cgroup_available_bytes = bound_less(inputs->cgroup_available_bytes, bytes);
    inputs->job_available_bytes = bound_less(inputs->job_available_bytes, bytes);
}

uint64_t budget_reserve(struct guard guard, uint64_t headroom_bytes)
{
    if (guard.kind >= GUARD_OFF || headroom_bytes == UNBOUNDED)
        return 0;
    if (guard.kind == GUARD_SIZE)
        return guard.size_bytes;
    const struct reserve_rule *rule = &reserve_rules[guard.kind];
    const uint64_t wanted = max_u64(rule->floor_bytes, divide_up(headroom_bytes, rule->share));
    return min_u64(wanted, headroom_bytes / rule->most);
}

uint64_t budget_limit_beside(uint64_t limit_bytes, uint64_t shared_memory_bytes)
{
    if (shared_memory_bytes == UNBOUNDED || shared_memory_bytes < limit_bytes - limit_bytes / 8)
        return limit_bytes;
    return add_u64(shared_memory_bytes, limit_bytes / 2);
}

static void lower_headroom(struct budget *budget, uint64_t bytes, enum headroom_source source)
{
    if (bytes < budget->headroom_bytes) {
        budget->headroom_bytes = bytes;
        budget->source = source;
    }
}

static void lower_selected(struct budget *budget, uint64_t bytes, enum constraint constraint)
{
    if (bytes < budget->selected_bytes) {
        budget->selected_bytes = bytes;
        budget->constraint = constraint;
    }
}

struct budget budget_plan(const struct budget_inputs *inputs)
{
    struct budget budget = {.inputs = *inputs,
                            .headroom_bytes = UNBOUNDED,
                            .automatic_bytes = UNBOUNDED,
                            .selected_bytes = UNBOUNDED};
    if (inputs->held_bytes == UNBOUNDED)
        budget.inputs.held_bytes = 0; /* a limit still applies when RSS can't be read */

    lower_headroom(&budget, inputs->system_available_bytes, HEADROOM_SYSTEM);
    lower_headroom(&budget, inputs->cgroup_available_bytes, HEADROOM_CGROUP);
    lower_headroom(&budget, bound_less(inputs->limit_bytes, budget.inputs.held_bytes),
                   HEADROOM_LIMIT);
    lower_headroom(&budget, inputs->job_available_bytes, HEADROOM_JOB_LIMIT);
    if (inputs->guard.kind == GUARD_OFF)
        return budget;

    budget.reserve_bytes = budget_reserve(inputs->guard, budget.headroom_bytes);
    const uint64_t spoken_for = add_u64(inputs->promised_bytes, inputs->leased_bytes);
    budget.automatic_bytes =
        bound_less(budget.headroom_bytes, add_u64(budget.reserve_bytes, spoken_for));
    lower_selected(&budget, budget.automatic_bytes, CONSTRAINT_AUTOMATIC);
    lower_selected(&budget, inputs->workspace_cap_bytes, CONSTRAINT_WORKSPACE_CAP);
    lower_selected(&budget, inputs->profile_workspace_bytes, CONSTRAINT_PROFILE);
    lower_selected(&budget, inputs->address_room_bytes, CONSTRAINT_ADDRESS_SPACE);
    return budget;
}

const char *headroom_source_name(enum headroom_source source)
{
    static const char *const names[] = {
        [HEADROOM_UNKNOWN] = "unknown",     [HEADROOM_SYSTEM] = "system",
        [HEADROOM_CGROUP] = "cgroup",       [HEADROOM_LIMIT] = "limit",
        [HEADROOM_JOB_LIMIT] = "job_limit",
    };
    return (unsigned)source < sizeof names / sizeof *names ? names[source] : "unknown";
}

const char *constraint_name(enum constraint constraint)
{
    static const char *const names[] = {
        [CONSTRAINT_NONE] = "none",
        [CONSTRAINT_AUTOMATIC] = "automatic",
        [CONSTRAINT_WORKSPACE_CAP] = "workspace_cap",
        [CONSTRAINT_PROFILE] = "profile",
        [CONSTRAINT_BLOCK_COLUMNS] = "block_columns",
        [CONSTRAINT_COLUMNS_LEFT] = "columns_left",
        [CONSTRAINT_EARLIER_BLOCK] = "earlier_block",
        [CONSTRAINT_ADDRESS_SPACE] = "address_space",
    };
    return (unsigned)constraint < sizeof names / sizeof *names ? names[constraint] : "unknown";
}
