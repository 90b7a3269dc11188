#include "shim/blas/schedule/dry_run.h"

enum { FIRST_ROUNDS = 2, LAST_ROUNDS = 3 };

static void add_to(struct traffic *traffic, enum transfer_direction direction, uint64_t bytes)
{
    uint64_t *total = direction == TRANSFER_LOAD ? &traffic->read_bytes : &traffic->written_bytes;
    *total = add_u64(*total, bytes);
}

void dry_run_count(struct dry_run *dry, const struct transfer *transfer, bool is_result)
{
    const uint64_t repeats = is_result ? dry->block_repeats : dry->panel_repeats;
    const uint64_t bytes = mul_u64(transfer_bytes(transfer), add_u64(repeats, 1));
    add_to(&dry->staged, transfer->direction, bytes);
    if (is_result || !dry->hides_panels)
        add_to(&dry->awaited, transfer->direction, bytes);
}

int64_t dry_run_stride(const struct dry_run *dry, int64_t round, int64_t rounds, int64_t samples)
{
    const int64_t most = rounds - LAST_ROUNDS - round;
    if (!dry || round < FIRST_ROUNDS || most < 1)
        return 1;
    const int64_t stride = rounds / samples < most ? rounds / samples : most - 1;
    return stride + (stride % 2 == 0);
}

int64_t dry_run_merged_parts(const struct dry_run *dry, int64_t width, int64_t total)
{
    return dry ? (int64_t)divide_up((uint64_t)total, (uint64_t)width * DRY_MOST_PARTS) : 1;
}
