#include "shim/blas/schedule/internal.h"

#include "shim/alloc/alloc.h"

#include <stdlib.h>

static struct budget fresh_budget(const struct call *call, uint64_t wanted_bytes)
{
    return budget_for_call(&call->lease, wanted_bytes, call->tuning.preferred_workspace_bytes);
}

static struct budget budget_now(const struct call *call)
{
    return lease_budget(&call->lease, call->tuning.preferred_workspace_bytes);
}

static void set_lease(struct lease *lease, uint64_t bytes, bool long_lived)
{
    const bool gives_back = bytes < lease->bytes || long_lived < lease->long_lived;
    lease_set(lease, bytes, long_lived);
    if (gives_back)
        turns_room_changed();
}

static void pin(struct call *call, struct view matrix)
{
    struct pin_range *range = &call->pinned[call->pinned_count++];
    *range = range_of(matrix);
    pin_all(range, 1);
    call->has_pins = true;
    swap_begin_use(&call->uses, range->start, range->bytes);
}

static void *allocate(struct call *call, uint64_t bytes, bool spills)
{
    (void)call;
    void *allocation = spills ? allocate_spilled(bytes) : NULL;
    if (!allocation) {
        call_guard_lift();
        allocation = malloc(bytes);
        call_guard_restore();
    }
    return allocation;
}

static void release(void *allocation)
{
    if (release_if_large(allocation))
        return;
    call_guard_lift();
    free(allocation);
    call_guard_restore();
}

static bool can_move(struct stage *stage)
{
    interruption_watch_exit();
    if (!stage->mover)
        stage->mover = mover_create();
    return stage->mover != NULL;
}

static void move(struct stage *stage, struct slot *slot, const struct transfer *transfer)
{
    CHECK(pool_gate_is_ours()); /* the call's visit covers its mover */
    CHECK(transfer->local >= slot->space.start &&
          (transfer->strips == 0 || transfer->strip_bytes == 0 ||
           (transfer->strips - 1) * transfer->local_stride_bytes + transfer->strip_bytes <=
               (uint64_t)(slot->space.start + slot->space.bytes - transfer->local)));
    *(transfer->direction == TRANSFER_LOAD ? &stage->read_bytes : &stage->written_bytes) +=
        transfer_bytes(transfer);
    slot->ticket = mover_submit(stage->mover, transfer);
}

static void run_work(struct call *call, entry_work *work, struct view matrix, void *context)
{
    work(call, matrix, context);
}

static void begin_paging(struct call *call, uint64_t read_only_bytes, uint64_t updated_bytes)
{
    (void)read_only_bytes, (void)updated_bytes;
    call_release_all(call);
    if (call->detail.spilled_operand_bytes > 0)
        governor_wake();
}

static void end_paging(struct call *call)
{
    if (call->detail.spilled_operand_bytes > 0) {
        admit_again(call);
        governor_make_room();
    }
}

static int64_t every_round(int64_t round, int64_t rounds, int64_t samples)
{
    (void)round, (void)rounds, (void)samples;
    return 1;
}

const struct backend live_backend = {
    .budget = fresh_budget,
    .budget_now = budget_now,
    .decide = leases_decide,
    .wait_turn = turn_wait,
    .set_lease = set_lease,
    .set_blas_part = lease_set_blas_part,
    .make_room = governor_make_room,
    .pin = pin,
    .resize = workspace_resize,
    .map_sparse = workspace_map_sparse,
    .allocate = allocate,
    .release = release,
    .can_move = can_move,
    .move = move,
    .compute = run_work,
    .begin_paging = begin_paging,
    .end_paging = end_paging,
    .most_parts = UNBOUNDED,
    .stride = every_round,
    .explain_block = explain_block,
    .explain_tiling = explain_tiling,
    .explain_shortage = explain_shortage,
};
