#include "shim/blas/call.h"

#include "config/variables.h"
#include "shim/blas/cost.h"
#include "shim/memory/governor.h"
#include "shim/system/settings.h"

/* Narrowing a call on the heap slows it a little, so it has to save at least this much. */
#define LEAST_SAVING_BYTES (8 * MIB)

/* The BLAS keeps its buffers, so a call needs only what it takes beyond earlier ones. */
static _Atomic uint64_t blas_high_water_bytes;

static bool keeps_calls_whole;

void calls_start(void)
{
    keeps_calls_whole = variable_get(VARIABLE_WHOLE_CALLS) != NULL;
}

/* Lists the spilled operands in `held`, each byte once, and returns how many bytes they span. */
static uint64_t find_spilled(struct call *call, struct problem *problem)
{
    struct view *const views[] = {&problem->a, &problem->b, &problem->c};
    const bool written[] = {problem->writes_a, problem->writes_b, problem->writes_c};
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++) {
        struct held range = {views[i]->base, view_span_bytes(*views[i]), written[i]};
        views[i]->on_disk = is_spilled(range.start, range.bytes);
        if (!views[i]->on_disk)
            continue;
        call->detail.spilled_operand_bytes += view_bytes(*views[i]);
        for (unsigned j = call->held_count; j-- > 0;) {
            if (held_merge(&range, &call->held[j]))
                call->held[j] = call->held[--call->held_count];
        }
        call->held[call->held_count++] = range;
    }
    uint64_t bytes = 0;
    for (unsigned i = 0; i < call->held_count; i++)
        bytes = add_u64(bytes, call->held[i].bytes);
    return bytes;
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

static uint64_t held_footprint_bytes(const struct call *call)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < call->held_count; i++)
        bytes += hold_footprint_bytes(call->held[i].start, call->held[i].bytes);
    return bytes;
}

/* Leases what the whole call needs, if that is how it will run. */
static enum outcome plan_whole(struct call *call, const struct problem *problem,
                               uint64_t spilled_bytes)
{
    const struct view result = problem_result(problem);
    const uint64_t depth = (uint64_t)(problem->writes_c ? problem->k : result.rows);
    const struct width_request request = {
        .estimate =
            column_block_estimate(call->cost, depth, call->element->bytes, 0, spilled_bytes),
        .columns_left = (uint64_t)result.columns};
    const uint64_t whole_bytes = estimate_bytes(&request.estimate, request.columns_left);
    const uint64_t blas_bytes = whole_bytes - spilled_bytes;
    const uint64_t narrow_bytes = estimate_bytes(&request.estimate, TILE_FLOOR) - spilled_bytes;
    const bool saves =
        spilled_bytes > 0 ||
        (call->binding->routine->narrows_on_heap &&
         blas_bytes > max_u64(narrow_bytes, blas_high_water_bytes) + LEAST_SAVING_BYTES);
    call->lease.resident_bytes = min_u64(blas_bytes, blas_high_water_bytes);

    budget_lock();
    const struct budget budget = call_budget(call, saves ? whole_bytes : 0);
    const bool fits = whole_bytes <= budget.selected_bytes;
    enum outcome outcome = fits ? OUTCOME_FITS : OUTCOME_NO_SAVING;
    if ((!fits && saves) || is_asked_to_narrow(call, problem))
        outcome = obstacle(call, problem);
    if (outcome != OUTCOME_BLOCKED) {
        budget_set_lease(&call->lease,
                         (fits ? held_footprint_bytes(call) : 0) + blas_bytes -
                             call->lease.resident_bytes,
                         false);
        blas_high_water_bytes = max_u64(blas_high_water_bytes, blas_bytes);
    }
    budget_unlock();
    call->lease.resident_bytes = 0;
    call->held_count = outcome != OUTCOME_BLOCKED && fits ? call->held_count : 0;
    if (outcome != OUTCOME_BLOCKED)
        width_plan(&budget, &request, &call->detail.plan);
    return outcome;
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
    const uint64_t spilled_bytes = find_spilled(call, problem);
    if (spilled_bytes > 0 && keeps_calls_whole) {
        call->held_count = 0;
        return OUTCOME_NO_SAVING;
    }
    cost_learn(call, problem);
    if (spilled_bytes > 0) { /* a profile's preferences were measured on the heap */
        call->tuning.preferred_columns = 0;
        call->tuning.preferred_workspace_bytes = UNBOUNDED;
    }
    const enum outcome outcome = plan_whole(call, problem, spilled_bytes);
    if (outcome != OUTCOME_BLOCKED) {
        hold_all(call->held, call->held_count);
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
    *range = (struct held){view->base, view_span_bytes(*view), false};
    hold_all(range, 1);
    view->on_disk = false;
}

void call_release_held(struct call *call)
{
    hold_release_all(call->held, call->held_count);
    call->held_count = 0;
}

void call_end(struct call *call, enum outcome outcome)
{
    stage_close(&call->stage);
    call_release_held(call);
    budget_lock();
    budget_set_lease(&call->lease, 0, false);
    budget_unlock();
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
    if (call->mark && call->flops_done < call->flops)
        record_call_progress(call->mark, call->flops_done / call->flops);
}
