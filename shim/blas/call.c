#include "shim/blas/call.h"

#include "config/variables.h"
#include "shim/blas/cost.h"
#include "shim/memory/governor.h"
#include "shim/system/settings.h"

/* Narrowing a call on the heap slows it a little, so it has to save at least this much. */
#define LEAST_SAVING_BYTES (8 * MIB)
/* A blocked call starts beside others only if it can have this much, or half of its share. */
#define LEAST_START_BYTES (8 * MIB)

/* The BLAS keeps its buffers, so a call needs only what it takes beyond earlier ones. */
static _Atomic uint64_t blas_high_water_bytes;

static bool keeps_calls_whole;

void calls_start(void)
{
    keeps_calls_whole = variable_get(VARIABLE_WHOLE_CALLS) != NULL;
}

struct held held_of(struct view view, bool written)
{
    if (!view.on_disk)
        return (struct held){0};
    const uint64_t leading = view_is_contiguous(view) ? 0 : (uint64_t)view.leading;
    return (struct held){.start = view.base,
                         .bytes = view_span_bytes(view),
                         .strip_bytes = view_column_bytes(view),
                         .stride_bytes = mul_u64(leading, view.element_bytes),
                         .written = written};
}

uint64_t footprint_of(struct view view)
{
    const struct held range = held_of(view, false);
    return hold_footprint_bytes(&range, 1);
}

/* Marks the spilled operands, and lists them in `held`. */
static void find_spilled(struct call *call, struct problem *problem)
{
    struct view *const views[] = {&problem->a, &problem->b, &problem->c};
    const bool written[] = {problem->writes_a, problem->writes_b, problem->writes_c};
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++) {
        views[i]->on_disk = is_spilled(views[i]->base, view_span_bytes(*views[i]));
        if (!views[i]->on_disk)
            continue;
        call->detail.spilled_operand_bytes += view_bytes(*views[i]);
        call->held[call->held_count++] = held_of(*views[i], written[i]);
    }
    call->turn.result = held_of(problem_result(problem), true);
}

/* The BLAS forbids this, and the answer then depends on the order of the work. */
static bool result_overlaps_operand(const struct problem *problem)
{
    return ((problem->writes_a || problem->writes_b) && view_overlaps(problem->a, problem->b)) ||
           (problem->writes_c &&
            (view_overlaps(problem->a, problem->c) || view_overlaps(problem->b, problem->c)));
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

struct budget call_budget(const struct call *call, uint64_t wanted_bytes)
{
    return budget_for_call(&call->lease, wanted_bytes, call->tuning.preferred_workspace_bytes);
}

void call_set_lease(struct call *call, uint64_t bytes, bool long_lived)
{
    const bool gives_back = bytes < call->lease.bytes || long_lived < call->lease.long_lived;
    lease_set(&call->lease, bytes, long_lived);
    if (gives_back)
        turns_room_changed();
}

/* What running a call whole would take, and whether it will. */
struct whole_plan {
    struct call *call;
    const struct problem *problem;
    struct width_request request;
    uint64_t footprint_bytes; /* of its spilled operands */
    uint64_t blas_bytes;
    uint64_t bytes;
    bool is_sparse; /* the footprint is single pages, and not all that the operands span */
    bool blocks_save;
    struct budget budget;
    enum outcome outcome;
};

static struct whole_plan measure_whole(struct call *call, const struct problem *problem)
{
    const struct view result = problem_result(problem);
    const uint64_t depth = (uint64_t)(problem->writes_c ? problem->k : result.rows);
    struct whole_plan plan = {.call = call,
                              .problem = problem,
                              .footprint_bytes =
                                  hold_footprint_bytes(call->held, call->held_count)};
    uint64_t span_bytes = 0;
    for (unsigned i = 0; i < call->held_count; i++)
        span_bytes = add_u64(span_bytes, call->held[i].bytes);
    const uint64_t spilled_bytes = min_u64(span_bytes, plan.footprint_bytes);
    plan.is_sparse = spilled_bytes < span_bytes;
    plan.request =
        (struct width_request){.estimate = column_block_estimate(
                                   call->cost, depth, call->element->bytes, 0, spilled_bytes),
                               .columns_left = (uint64_t)result.columns};
    plan.bytes = estimate_bytes(&plan.request.estimate, plan.request.columns_left);
    plan.blas_bytes = plan.bytes - spilled_bytes;
    const uint64_t narrow_bytes =
        estimate_bytes(&plan.request.estimate, TILE_FLOOR) - spilled_bytes;
    plan.blocks_save =
        call->held_count > 0 ||
        (call->binding->routine->narrows_on_heap &&
         plan.blas_bytes > max_u64(narrow_bytes, blas_high_water_bytes) + LEAST_SAVING_BYTES);
    return plan;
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

/* Chooses the outcome by the budget as it is now. False if it is better to wait for other calls. */
static bool choose_outcome(void *argument)
{
    struct whole_plan *plan = argument;
    struct call *call = plan->call;
    /* Calls that run at once each get a buffer of their own from the BLAS. */
    const bool reuses_buffer = call->held_count == 0 || lease_is_alone(&call->lease);
    call->lease.resident_bytes =
        reuses_buffer ? min_u64(plan->blas_bytes, blas_high_water_bytes) : 0;
    plan->budget = call_budget(call, plan->blocks_save ? plan->bytes : 0);
    const bool fits = fits_whole(plan);
    plan->outcome = fits ? OUTCOME_FITS : OUTCOME_NO_SAVING;
    if ((!fits && plan->blocks_save) || is_asked_to_narrow(call, plan->problem))
        plan->outcome = obstacle(call, plan->problem);
    if (plan->outcome != OUTCOME_BLOCKED || fits || lease_is_alone(&call->lease))
        return true;
    const struct call_room room = lease_room(&call->lease);
    if (plan->footprint_bytes + plan->blas_bytes <= room.share_bytes)
        return false; /* it will fit whole, once another call has ended */
    return room.has_free_share &&
           plan->budget.automatic_bytes >= min_u64(room.share_bytes / 2, LEAST_START_BYTES);
}

/* Leases what the whole call needs if that is how it will run, and otherwise room for its blocks.
 */
static enum outcome plan_whole(struct call *call, const struct problem *problem)
{
    struct whole_plan plan = measure_whole(call, problem);
    const bool has_spilled = call->held_count > 0;
    budget_lock();
    if (has_spilled)
        turn_wait(&call->turn, choose_outcome, &plan);
    else
        choose_outcome(&plan);
    const bool holds = plan.outcome != OUTCOME_BLOCKED && plan.bytes <= plan.budget.selected_bytes;
    if (plan.outcome != OUTCOME_BLOCKED) {
        turn_leave(&call->turn);
        call_set_lease(
            call, (holds ? plan.footprint_bytes : 0) + plan.blas_bytes - call->lease.resident_bytes,
            false);
        blas_high_water_bytes = max_u64(blas_high_water_bytes, plan.blas_bytes);
    } else if (has_spilled) { /* so that the next in the queue does not count on the same room */
        call_set_lease(call, min_u64(plan.budget.selected_bytes, LEAST_START_BYTES), true);
    }
    budget_unlock();
    call->lease.resident_bytes = 0;
    call->held_count = holds ? call->held_count : 0;
    if (plan.outcome != OUTCOME_BLOCKED)
        width_plan(&plan.budget, &plan.request, &call->detail.plan);
    return plan.outcome;
}

enum outcome call_begin(struct call *call, const struct binding *binding, struct problem *problem,
                        struct call_mark *mark)
{
    *call = (struct call){.binding = binding,
                          .element = binding->dialect.element,
                          .wide_integers = binding->dialect.wide_integers,
                          .mark = mark,
                          .flops = (double)problem->flops};
    if (settings()->guard.kind == GUARD_OFF)
        return OUTCOME_GUARD_OFF;
    find_spilled(call, problem);
    const uint64_t spilled_bytes = call->detail.spilled_operand_bytes;
    if (spilled_bytes > 0 && keeps_calls_whole) {
        call->held_count = 0;
        return OUTCOME_NO_SAVING;
    }
    cost_learn(call, problem);
    call->lease.buffer_bytes = call->cost.packing_depth ? call->cost.packing_cap_bytes : 0;
    if (spilled_bytes > 0) { /* a profile's preferences were measured on the heap */
        call->tuning.preferred_columns = 0;
        call->tuning.preferred_workspace_bytes = UNBOUNDED;
    }
    const enum outcome outcome = plan_whole(call, problem);
    if (outcome != OUTCOME_BLOCKED) {
        hold_all(call->held, call->held_count);
        call->holds_together = true;
        return outcome;
    }
    if (spilled_bytes > 0) {
        call->cost.fixed_bytes += TRANSFER_OVERHEAD_BYTES;
        governor_wake();
    }
    return outcome;
}

void call_hold(struct call *call, struct view *view)
{
    struct held *range = &call->held[call->held_count++];
    *range = held_of(*view, false);
    hold_all(range, 1);
    view->on_disk = false;
}

void call_release_held(struct call *call)
{
    const unsigned together = call->holds_together ? call->held_count : 1;
    for (unsigned i = 0; i < call->held_count; i += together)
        hold_release_all(&call->held[i], together);
    call->held_count = 0;
}

void call_release_all(struct call *call)
{
    stage_close(&call->stage);
    call_release_held(call);
    budget_lock();
    turn_leave(&call->turn);
    call_set_lease(call, 0, false);
    budget_unlock();
}

void call_end(struct call *call, enum outcome outcome)
{
    call_release_all(call);
    if (outcome == OUTCOME_BLOCKED && call->detail.spilled_operand_bytes > 0)
        governor_wake();
    if (outcome != OUTCOME_BLOCKED) {
        call->detail.blocks = 1;
        call->detail.widest_columns = call->detail.narrowest_columns =
            call->detail.plan.request.columns_left;
    }
    call->detail.read_bytes = call->stage.read_bytes;
    call->detail.written_bytes = call->stage.written_bytes;
    if (call->mark)
        record_call_end(call->mark, outcome, call->detail.plan.columns ? &call->detail : NULL);
}

void call_advance(struct call *call, uint64_t flops)
{
    call->flops_done += (double)flops;
    if (call->turn.is_listed)
        turn_made_progress(&call->turn);
    if (call->mark && call->flops_done < call->flops)
        record_call_progress(call->mark, call->flops_done / call->flops);
}
