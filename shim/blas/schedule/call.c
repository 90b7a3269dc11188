#include "shim/blas/schedule/internal.h"

#include "shim/alloc/alloc.h"

#include <stdio.h>

struct call_name call_name(const struct call *call)
{
    struct call_name name;
    (void)snprintf(name.text, sizeof name.text, "%c%s", call->element->letter,
                   call->binding->routine->name);
    return name;
}

struct pin_range range_of(struct view view)
{
    if (!view.is_staged)
        return (struct pin_range){0};
    const uint64_t leading = view_is_contiguous(view) ? 0 : (uint64_t)view.leading;
    return (struct pin_range){.start = view.base,
                              .bytes = view_span_bytes(view),
                              .strip_bytes = view_column_bytes(view),
                              .stride_bytes = mul_u64(leading, view.element_bytes)};
}

/* A range outside the pools counts as if it had no gaps, and started a chunk. */
uint64_t footprint_bytes(const struct pin_range *ranges, unsigned count)
{
    uint64_t bytes = pin_footprint_bytes(ranges, count);
    for (unsigned i = 0; i < count; i++)
        if (!is_spilled(ranges[i].start, ranges[i].bytes))
            bytes = add_u64(bytes, round_up(ranges[i].bytes, CHUNK_BYTES));
    return bytes;
}

uint64_t footprint_of(struct view view)
{
    const struct pin_range range = range_of(view);
    return footprint_bytes(&range, 1);
}

static void list_spilled(struct call *call, const struct problem *problem)
{
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++) {
        if (!problem->operands[i].is_staged)
            continue;
        call->detail.spilled_operand_bytes += view_bytes(problem->operands[i]);
        call->pinned[call->pinned_count++] = range_of(problem->operands[i]);
    }
    call->turn.result = range_of(problem_result(problem));
}

struct budget call_budget(const struct call *call, uint64_t wanted_bytes)
{
    return call->backend->budget(call, wanted_bytes);
}

void call_init(struct call *call, const struct backend *backend, const struct binding *binding,
               const struct problem *problem)
{
    *call = (struct call){.backend = backend,
                          .binding = binding,
                          .element = binding->dialect.element,
                          .wide_integers = binding->dialect.wide_integers,
                          .stage = {backend},
                          .flops = (double)problem->flops};
}

void call_survey(struct call *call, const struct problem *problem)
{
    list_spilled(call, problem);
    cost_learn(call, problem);
    call->lease.fixed_bytes = call->cost.fixed_bytes;
    call->lease.buffer_bytes = call->cost.packing_depth ? call->cost.packing_cap_bytes : 0;
    /* A profile's preferences were measured on the heap. */
    if (call->detail.spilled_operand_bytes > 0) {
        call->tuning.preferred_columns = 0;
        call->tuning.preferred_workspace_bytes = UNBOUNDED;
    }
}

enum outcome call_admit(struct call *call, const struct problem *problem)
{
    if (settings()->guard.kind == GUARD_OFF)
        return OUTCOME_GUARD_OFF;
    call_survey(call, problem);
    const enum outcome outcome = admit_call(call, problem);
    if (outcome == OUTCOME_BLOCKED && call->detail.spilled_operand_bytes > 0)
        call->cost.fixed_bytes += TRANSFER_OVERHEAD_BYTES;
    return outcome;
}

/* Ranges have to be unpinned in the groups that they were pinned in. */
static void for_pinned_groups(const struct call *call,
                              void (*visit)(const struct pin_range *ranges, unsigned count))
{
    const unsigned most = call->pins_together ? PINNED_MOST : 1;
    for (unsigned i = 0; i < call->pinned_count; i += most)
        visit(&call->pinned[i], (unsigned)min_u64(most, call->pinned_count - i));
}

enum outcome call_begin(struct call *call, const struct binding *binding, struct problem *problem,
                        struct call_mark *mark)
{
    static _Atomic uint64_t blas_high_water_bytes;
    call_init(call, &live_backend, binding, problem);
    call->blas_high_water_bytes = &blas_high_water_bytes;
    call->mark = mark;
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++)
        trial_note_use(problem->operands[i].base, view_bytes(problem->operands[i]));
    pool_gate_enter(VISIT_FOR_CALL);
    call->lease.heap_bytes = heap_operands_place(problem, &call->uses);
    const enum outcome outcome = call_admit(call, problem);
    if (*call->tuning.note)
        record_profile_note(call->tuning.note);
    if (outcome != OUTCOME_BLOCKED) {
        call->has_pins = call->pins_together = true;
        for_pinned_groups(call, pin_all);
    } else if (call->detail.spilled_operand_bytes > 0) {
        governor_wake();
    }
    return outcome;
}

void call_pin_together(struct call *call, const struct pin_range *ranges, unsigned count)
{
    memcpy(call->pinned, ranges, count * sizeof *ranges);
    call->pinned_count = count;
    call->has_pins = call->pins_together = true;
    for_pinned_groups(call, pin_all);
}

void call_unpin_all(struct call *call)
{
    if (call->has_pins)
        for_pinned_groups(call, unpin_all);
    call->pinned_count = 0;
    call->has_pins = call->pins_together = false;
}

static void give_up_lease(void *argument)
{
    struct call *call = argument;
    turn_end(&call->turn);
    call->backend->set_lease(&call->lease, 0, false);
}

void call_release_all(struct call *call)
{
    stage_close(&call->stage);
    call_unpin_all(call);
    swap_end_uses(&call->uses);
    call->backend->decide(give_up_lease, call);
}

void call_end(struct call *call, enum outcome outcome)
{
    call_release_all(call);
    pool_gate_exit(VISIT_FOR_CALL);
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

/* The library's threads may go on writing to a temporary, whose space is then not used again. */
void call_abandon(struct call *call, enum outcome outcome, bool was_in_library)
{
    const bool is_still_written = was_in_library && call->has_library_threads;
    stage_abandon(&call->stage, is_still_written);
    if (!is_still_written)
        temporaries_release(call);
    heap.free(call->heap_block);
    call_end(call, outcome);
}

/* With no visit and no pins, the pools can be frozen. Operands there then count as swapped. */
void call_before_fork(void *owner)
{
    struct call *call = owner;
    stage_before_fork(&call->stage);
    if (call->has_pins)
        call_unpin_all(call);
    swap_end_uses(&call->uses);
    pool_gate_exit(VISIT_FOR_CALL);
}

static void rejoin(void *argument)
{
    struct call *call = argument;
    lease_renew_in_child(&call->lease);
    turn_renew_in_child(&call->turn);
}

void call_after_fork(void *owner, bool in_child)
{
    struct call *call = owner;
    pool_gate_enter(VISIT_FOR_CALL);
    stage_after_fork(&call->stage, in_child);
    if (in_child)
        call->backend->decide(rejoin, call);
}

void call_advance(struct call *call, uint64_t flops)
{
    call->flops_done += (double)flops;
    if (call->turn.is_listed)
        turn_made_progress(&call->turn);
    if (call->mark && call->flops_done < call->flops)
        record_call_progress(call->mark, call->flops_done / call->flops);
}
