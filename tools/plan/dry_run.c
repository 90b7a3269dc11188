#include "tools/plan/internal.h"

#define WORKSPACE_ADDRESS (UINT64_C(1) << 57)
#define ALLOCATIONS_ADDRESS (UINT64_C(3) << 56)

enum { MOST_PARTS = 256, FIRST_ROUNDS = 2, LAST_ROUNDS = 3 };

/* The call is its first member. */
static struct dry_run *dry_of(const struct call *call)
{
    return (struct dry_run *)call;
}

static void nothing(void)
{
}

static struct budget budget_now(const struct call *call)
{
    struct budget_inputs inputs = dry_of(call)->inputs;
    inputs.profile_workspace_bytes = call->tuning.preferred_workspace_bytes;
    return budget_plan(&inputs);
}

static struct budget budget(const struct call *call, uint64_t wanted_bytes)
{
    (void)wanted_bytes;
    return budget_now(call);
}

static void decide(lease_decision *decision, void *context)
{
    decision(context);
}

/* There is no other call to wait for. */
static void wait_turn(struct turn *turn, room_test *has_room, void *context)
{
    (void)turn;
    has_room(context);
}

static void set_lease(struct lease *lease, uint64_t bytes, bool long_lived)
{
    lease->bytes = bytes;
    lease->long_lived = long_lived;
}

static void set_blas_part(struct lease *lease, uint64_t bytes)
{
    lease->blas_bytes = bytes;
}

static void pin(struct call *call, struct view matrix)
{
    dry_of(call)->pinned_bytes += view_bytes(matrix);
}

/* It stays empty, so there is nothing to release. */
static bool give_address(struct workspace *workspace, size_t bytes)
{
    (void)bytes;
    workspace->start = (char *)WORKSPACE_ADDRESS;
    return true;
}

static void *allocate(struct call *call, uint64_t bytes, bool spills)
{
    (void)spills;
    const uintptr_t address = ALLOCATIONS_ADDRESS + dry_of(call)->allocated_bytes;
    dry_of(call)->allocated_bytes += bytes;
    return (void *)address;
}

static void release(void *allocation)
{
    (void)allocation;
}

static bool can_move(struct stage *stage)
{
    (void)stage;
    return true;
}

static void add_to(struct traffic *traffic, enum transfer_direction direction, uint64_t bytes)
{
    uint64_t *total = direction == TRANSFER_LOAD ? &traffic->read_bytes : &traffic->written_bytes;
    *total = add_u64(*total, bytes);
}

// cppcheck-suppress constParameter ; the live back end changes the slot
static void move(struct stage *stage, struct slot *slot, const struct transfer *transfer)
{
    struct dry_run *dry = dry_of((void *)((char *)stage - offsetof(struct call, stage)));
    const bool is_result = slot == &stage->result.slots[0] || slot == &stage->result.slots[1];
    const uint64_t repeats = is_result ? stage->block_repeats : stage->panel_repeats;
    const uint64_t bytes = mul_u64(transfer_bytes(transfer), add_u64(repeats, 1));
    add_to(&dry->staged, transfer->direction, bytes);
    if (is_result || !stage->hides_panels)
        add_to(&dry->awaited, transfer->direction, bytes);
}

static void skip_work(struct call *call, entry_work *work, struct view matrix, void *context)
{
    (void)call, (void)work, (void)matrix, (void)context;
}

static void begin_paging(struct call *call, uint64_t read_only_bytes, uint64_t updated_bytes)
{
    struct dry_run *dry = dry_of(call);
    dry->pinned_bytes += read_only_bytes;
    dry->paged_bytes = add_u64(dry->paged_bytes, updated_bytes);
}

static void end_paging(struct call *call)
{
    (void)call;
}

/*
 * It is 1 for the rounds at each end, which reuse panels or are short. It is always odd, so that
 * loops which run back and forth still alternate.
 */
static int64_t stride(int64_t round, int64_t rounds, int64_t samples)
{
    const int64_t most = rounds - LAST_ROUNDS - round;
    if (round < FIRST_ROUNDS || most < 1)
        return 1;
    const int64_t count = rounds / samples < most ? rounds / samples : most - 1;
    return count + (count % 2 == 0);
}

static void keep_block(struct call *call, const struct width_plan *plan, uint64_t columns)
{
    (void)columns;
    if (call->detail.blocks == 0)
        dry_of(call)->plan = *plan;
}

static void keep_tiling(struct call *call, struct tiling tiling)
{
    dry_of(call)->tiling = tiling;
}

static void keep_shortage(struct call *call, uint64_t least_bytes, const struct budget *available)
{
    (void)available;
    dry_of(call)->unmet_bytes = least_bytes;
}

static const struct backend counting_backend = {
    .budget = budget,
    .budget_now = budget_now,
    .decide = decide,
    .wait_turn = wait_turn,
    .set_lease = set_lease,
    .set_blas_part = set_blas_part,
    .make_room = nothing,
    .pin = pin,
    .resize = give_address,
    .map_sparse = give_address,
    .allocate = allocate,
    .release = release,
    .can_move = can_move,
    .move = move,
    .compute = skip_work,
    .begin_paging = begin_paging,
    .end_paging = end_paging,
    .most_parts = MOST_PARTS,
    .stride = stride,
    .explain_block = keep_block,
    .explain_tiling = keep_tiling,
    .explain_shortage = keep_shortage,
};

void dry_run_start(struct dry_run *dry, struct binding binding, const struct problem *problem)
{
    dry->binding = binding;
    dry->binding.has_kernels = true;
    for (size_t i = 0; i < ROUTINE_KERNELS; i++)
        dry->binding.kernels[i] = nothing;
    call_init(&dry->call, &counting_backend, &dry->binding, problem);
    dry->call.given_speeds = dry->speeds;
    dry->call.blas_high_water_bytes = &dry->blas_high_water_bytes;
}
