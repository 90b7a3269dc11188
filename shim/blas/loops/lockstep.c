#include "shim/blas/loops/internal.h"

/* With fewer columns at a time, the BLAS spends its time packing A again. */
#define LEAST_COLUMNS 32
/* Reading more than this at a time is no faster, and keeps the other calls waiting. */
#define MOST_BLOCK_BYTES (64 * MIB)
/* Long enough for threads that were started together to reach their calls. */
#define GATHERING_NS (2 * MILLISECOND_NS)

/* Some columns of the product, and what it takes to have them resident. */
struct block {
    struct call *call;
    struct product part;
    struct pin_range pinned[PINNED_MOST];
    struct estimate estimate;
    uint64_t bytes;
    struct budget budget;
};

static struct block block_of(struct call *call, const struct product *product, struct span columns)
{
    const int64_t depth = operand_columns(product->a);
    struct block block = {.call = call, .part = *product};
    block.part.b = operand_part(product->b, (struct span){0, depth}, columns);
    block.part.c = view_columns(product->c, columns);
    block.pinned[0] = range_of(block.part.a.stored);
    block.pinned[1] = range_of(block.part.b.stored);
    block.pinned[2] = range_of(block.part.c);
    block.pinned[2].stride_bytes = 0; /* the other calls need the rest of the columns */
    block.estimate = column_block_estimate(call->cost, (uint64_t)depth, call->element->bytes, 0,
                                           pin_footprint_bytes(block.pinned, PINNED_MOST));
    block.bytes = estimate_bytes(&block.estimate, (uint64_t)columns.count);
    return block;
}

/* The widest block that fits in `room_bytes`, or else the narrowest. */
static struct block plan_block(struct call *call, const struct product *product, int64_t first,
                               uint64_t room_bytes)
{
    const uint64_t stride_bytes = (uint64_t)product->c.leading * call->element->bytes;
    const int64_t left = product->c.columns - first;
    int64_t columns = (int64_t)(min_u64(room_bytes, MOST_BLOCK_BYTES) / stride_bytes);
    for (;; columns -= columns / 8) {
        columns = min_i64(max_i64(columns, LEAST_COLUMNS), left);
        const struct block block = block_of(call, product, (struct span){first, columns});
        if (block.bytes <= room_bytes || columns <= LEAST_COLUMNS)
            return block;
    }
}

/* What the other calls mean for this one, at one moment. */
struct company {
    const struct call *call;
    struct call_room room;
    bool shares_columns;
};

static void look_around(void *argument)
{
    struct company *company = argument;
    company->room = lease_room(&company->call->lease);
    company->shares_columns = turn_shares_columns(&company->call->turn);
}

static struct company company_of(const struct call *call)
{
    struct company company = {.call = call};
    call->backend->decide(look_around, &company);
    return company;
}

static struct call_room room_of(const struct call *call)
{
    struct call_room room = company_of(call).room;
    room.all_bytes = min_u64(room.all_bytes, settings()->workspace_cap_bytes);
    room.share_bytes = min_u64(room.share_bytes, room.all_bytes);
    return room;
}

static bool suits_lockstep(const struct product *product)
{
    return product->c.is_staged && !view_is_contiguous(product->c) && !product->uplo &&
           !settings()->block_columns;
}

void lockstep_gather(const struct call *call, const struct product *product)
{
    static _Thread_local bool worked_alone;
    if (!suits_lockstep(product) || product->c.rows > product->c.leading / 2)
        return;
    bool is_alone = !company_of(call).shares_columns;
    if (is_alone && !worked_alone) {
        clock_sleep_ns(GATHERING_NS);
        is_alone = !company_of(call).shares_columns;
    }
    worked_alone = is_alone;
}

bool lockstep_is_worthwhile(struct call *call, const struct product *product, int64_t first)
{
    return suits_lockstep(product) && company_of(call).shares_columns &&
           plan_block(call, product, first, 0).bytes <= room_of(call).all_bytes;
}

static bool has_room(void *argument)
{
    struct block *block = argument;
    block->budget = block->call->backend->budget_now(block->call);
    return block->bytes <= block->budget.selected_bytes || lease_is_alone(&block->call->lease);
}

static void wait_and_lease(void *argument)
{
    struct block *block = argument;
    struct call *call = block->call;
    call->backend->set_lease(&call->lease, 0, false);
    turn_wait_in_lockstep(&call->turn, block->part.c.base, has_room, block);
    call->backend->set_lease(&call->lease, block->bytes, false);
    /* The swap then leaves room for the BLAS's buffers, and for the operands on the heap. */
    lease_set_blas_part(&call->lease, call->cost.fixed_bytes +
                                          estimate_packing_bytes(&block->estimate,
                                                                 (uint64_t)block->part.c.columns));
}

static void lease_in_turn(struct block *block)
{
    struct call *call = block->call;
    budget_refresh();
    call->backend->decide(wait_and_lease, block);
    const struct width_request request = {.estimate = block->estimate,
                                          .columns_left = (uint64_t)block->part.c.columns};
    struct width_plan plan;
    width_plan(&block->budget, &request, &plan);
    note_block(call, &plan, request.columns_left);
}

void multiply_in_lockstep(struct call *call, const struct product *product, int64_t first)
{
    call->cost.fixed_bytes -= TRANSFER_OVERHEAD_BYTES;
    call->lease.resident_bytes = 0;
    call->detail.tile_rows = (uint64_t)product->c.rows;
    while (first < product->c.columns) {
        struct block block = plan_block(call, product, first, room_of(call).share_bytes);
        lease_in_turn(&block);
        call_pin_together(call, block.pinned, PINNED_MOST);
        product->update(call, &block.part);
        call_unpin_all(call);
        stage_close(&call->stage);
        first += block.part.c.columns;
    }
}
