#include "shim/blas/schedule/internal.h"

/* Narrowing a call on the heap slows it a little, so it has to save at least this much. */
#define LEAST_SAVING_BYTES (8 * MIB)
/* A blocked call starts beside others only if it can have this much. */
#define LEAST_START_BYTES (8 * MIB)

/* The BLAS forbids this, and the answer then depends on the order of the work. */
static bool result_overlaps_operand(const struct problem *problem)
{
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++)
        for (size_t j = 0; j < i; j++)
            if ((problem->writes[i] || problem->writes[j]) &&
                view_overlaps(problem->operands[j], problem->operands[i]))
                return true;
    return false;
}

/* OUTCOME_BLOCKED, or why that can't be. */
static enum outcome obstacle(const struct call *call, const struct problem *problem)
{
    if (problem->unsupported)
        return OUTCOME_UNSUPPORTED_LAYOUT;
    if (!call->binding->has_kernels)
        return OUTCOME_MISSING_KERNEL;
    return result_overlaps_operand(problem) ? OUTCOME_OVERLAPPING_OPERANDS : OUTCOME_BLOCKED;
}

static bool is_asked_to_narrow(const struct call *call, const struct problem *problem)
{
    const uint64_t widest = settings()->block_columns;
    const uint64_t preferred = call->tuning.preferred_columns;
    const int64_t longest =
        max_i64(problem_result(problem).columns, max_i64(problem->a.columns, problem->k));
    return (widest && (uint64_t)longest > widest) ||
           (preferred && (uint64_t)problem_result(problem).columns > preferred);
}

/* What running a call whole would take, and whether it will. */
struct whole_plan {
    struct call *call;
    const struct problem *problem;
    struct width_request request;
    uint64_t footprint_bytes; /* of its spilled operands */
    uint64_t blas_bytes;
    uint64_t bytes;
    uint64_t least_bytes; /* that blocks take, if the routine keeps something in memory */
    bool is_sparse;       /* the footprint is single pages, and not all that the operands span */
    bool blocks_save;
    bool pins;
    struct budget budget;
    enum outcome outcome;
};

static struct whole_plan measure_whole(struct call *call, const struct problem *problem)
{
    const struct view result = problem_result(problem);
    const uint64_t depth = (uint64_t)(problem->writes_c ? problem->k : result.rows);
    struct whole_plan plan = {.call = call,
                              .problem = problem,
                              .footprint_bytes = footprint_bytes(call->pinned, call->pinned_count)};
    uint64_t span_bytes = 0;
    for (unsigned i = 0; i < call->pinned_count; i++)
        span_bytes = add_u64(span_bytes, call->pinned[i].bytes);
    const uint64_t spilled_bytes = min_u64(span_bytes, plan.footprint_bytes);
    plan.is_sparse = spilled_bytes < span_bytes;
    plan.request =
        (struct width_request){.estimate = column_block_estimate(
                                   call->cost, depth, call->element->bytes, 0, spilled_bytes),
                               .columns_left = (uint64_t)result.columns};
    plan.bytes = estimate_bytes(&plan.request.estimate, plan.request.columns_left);
    plan.blas_bytes = plan.bytes - spilled_bytes;
    plan.least_bytes = least_memory_bytes(call, problem);
    const uint64_t narrow_bytes =
        estimate_bytes(&plan.request.estimate, TILE_FLOOR) - spilled_bytes;
    plan.blocks_save = call->pinned_count > 0 ||
                       (call->binding->routine->narrows_on_heap &&
                        plan.blas_bytes > max_u64(narrow_bytes, *call->blas_high_water_bytes) +
                                              LEAST_SAVING_BYTES);
    return plan;
}

struct width_request whole_call_request(struct call *call, const struct problem *problem)
{
    return measure_whole(call, problem).request;
}

static bool fits_whole(const struct whole_plan *plan)
{
    /* Threads that share a matrix's pages would each fetch them, one page at a time. */
    if (plan->is_sparse && turn_shares_columns(&plan->call->turn))
        return false;
    /* The reserve has room for one call's operands to be rounded up to chunks, but not for many. */
    const bool is_alone = plan->budget.inputs.leased_bytes == 0;
    return (is_alone ? plan->bytes : plan->footprint_bytes + plan->blas_bytes) <=
           plan->budget.selected_bytes;
}

/* Whether a call that does not fit should start beside the others, or wait for one to end. */
static bool has_room_for_blocks(const struct whole_plan *plan)
{
    const struct call_room room = lease_room(&plan->call->lease);
    const bool is_short = plan->footprint_bytes + plan->blas_bytes <=
                          min_u64(room.share_bytes, settings()->workspace_cap_bytes);
    if (is_short && !room.is_beside_blocks)
        return false; /* it will soon fit whole */
    /* A block can last for minutes. Until it ends, a large reserve can lend a small one's room. */
    return (room.has_free_share || is_short) &&
           (plan->budget.automatic_bytes >= LEAST_START_BYTES ||
            (room.is_beside_blocks && room.unleased_bytes >= LEAST_START_BYTES));
}

/* Whether it is only other calls that leave this one less than `bytes`. */
static bool would_fit_alone(const struct call *call, uint64_t bytes)
{
    return !lease_is_alone(&call->lease) &&
           bytes <= min_u64(lease_room(&call->lease).all_bytes, settings()->workspace_cap_bytes);
}

/* Chooses the outcome by the budget as it is now. False if it is better to wait for other calls. */
static bool choose_outcome(void *argument)
{
    struct whole_plan *plan = argument;
    struct call *call = plan->call;
    /* Calls that run at once each get a buffer of their own from the BLAS. */
    const bool reuses_buffer = call->pinned_count == 0 || lease_is_alone(&call->lease);
    call->lease.resident_bytes =
        reuses_buffer ? min_u64(plan->blas_bytes, *call->blas_high_water_bytes) : 0;
    plan->budget = call->backend->budget_now(call);
    const bool fits = fits_whole(plan);
    plan->outcome = fits ? OUTCOME_FITS : OUTCOME_NO_SAVING;
    if ((!fits && plan->blocks_save) || is_asked_to_narrow(call, plan->problem))
        plan->outcome = obstacle(call, plan->problem);
    if (plan->outcome == OUTCOME_BLOCKED && plan->least_bytes > plan->budget.selected_bytes) {
        const bool can_borrow = lease_is_alone(&call->lease) &&
                                plan->least_bytes <= budget_most_kept_bytes(plan->budget);
        plan->outcome = fits ? OUTCOME_FITS : can_borrow ? OUTCOME_BLOCKED : OUTCOME_NO_WORKSPACE;
        return fits || !would_fit_alone(call, plan->least_bytes);
    }
    if (plan->outcome != OUTCOME_BLOCKED || fits || lease_is_alone(&call->lease))
        return true;
    return has_room_for_blocks(plan);
}

/* Where the queue waits only for a free processor, a call that fits need not stand in it. */
static bool passes_the_queue(struct whole_plan *plan)
{
    const struct lease *lease = &plan->call->lease;
    return !lease_is_alone(lease) && !lease_room(lease).has_free_share && choose_outcome(plan) &&
           plan->outcome == OUTCOME_FITS;
}

static uint64_t start_bytes(void)
{
    return min_u64(settings()->workspace_cap_bytes, LEAST_START_BYTES);
}

static void choose_and_lease(void *argument)
{
    struct whole_plan *plan = argument;
    struct call *call = plan->call;
    const bool has_spilled = call->pinned_count > 0;
    if (!has_spilled)
        choose_outcome(plan);
    else if (!passes_the_queue(plan))
        call->backend->wait_turn(&call->turn, choose_outcome, plan);
    plan->pins = plan->outcome != OUTCOME_BLOCKED && plan->bytes <= plan->budget.selected_bytes;
    if (plan->outcome != OUTCOME_BLOCKED) {
        turn_end(&call->turn);
        const uint64_t pinned_bytes = plan->pins ? plan->footprint_bytes : 0;
        call->lease.hosts_calls = is_fallback(plan->outcome);
        /* A call that is paged leaves the budget to the calls that it makes. */
        if (plan->pins || plan->outcome != OUTCOME_NO_WORKSPACE)
            call->backend->set_lease(
                &call->lease, pinned_bytes + plan->blas_bytes - call->lease.resident_bytes, false);
        *call->blas_high_water_bytes = max_u64(*call->blas_high_water_bytes, plan->blas_bytes);
    } else if (has_spilled) { /* so that the next in the queue does not count on the same room */
        call->backend->set_lease(&call->lease, max_u64(start_bytes(), plan->least_bytes), true);
    }
}

enum outcome admit_call(struct call *call, const struct problem *problem)
{
    struct whole_plan plan = measure_whole(call, problem);
    /* The decision goes by the last reading, so that one must not be an old refusal. */
    call->lease.resident_bytes = min_u64(plan.blas_bytes, *call->blas_high_water_bytes);
    call_budget(call, plan.blocks_save ? plan.bytes : 0);
    call->backend->decide(choose_and_lease, &plan);
    call->lease.resident_bytes = 0;
    call->pinned_count = plan.pins ? call->pinned_count : 0;
    if (plan.outcome != OUTCOME_BLOCKED)
        width_plan(&plan.budget, &plan.request, &call->detail.plan);
    if (plan.outcome == OUTCOME_NO_WORKSPACE)
        call->backend->explain_shortage(call, plan.least_bytes, &plan.budget);
    return plan.outcome;
}

static bool has_room_to_go_on(void *argument)
{
    const struct call *call = argument;
    return lease_is_alone(&call->lease) ||
           (lease_room(&call->lease).has_free_share &&
            call->backend->budget_now(call).automatic_bytes >= LEAST_START_BYTES);
}

static void wait_and_lease(void *argument)
{
    struct call *call = argument;
    call->backend->wait_turn(&call->turn, has_room_to_go_on, call);
    call->backend->set_lease(&call->lease, start_bytes(), true);
}

void admit_again(struct call *call)
{
    call_budget(call, LEAST_START_BYTES);
    call->backend->decide(wait_and_lease, call);
}
