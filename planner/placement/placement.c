#include "planner/placement/placement.h"

#include "planner/paging/paging.h"

static uint64_t window_of(uint64_t total_bytes)
{
    return max_u64(min_u64(total_bytes / 4, 256 * MIB), min_u64(total_bytes / 16, 4 * GIB));
}

struct placement placement_plan(const struct budget *budget, uint64_t data_room_bytes,
                                uint64_t request_bytes)
{
    if (budget->inputs.guard.kind == GUARD_OFF)
        data_room_bytes = UNBOUNDED;
    struct placement placement = {0};
    if (budget->automatic_bytes != UNBOUNDED)
        placement.window_bytes =
            window_of(add_u64(budget->inputs.held_bytes, budget->headroom_bytes));
    placement.heap_room_bytes =
        min_u64(bound_less(budget->automatic_bytes, placement.window_bytes), data_room_bytes);
    placement.fits_heap = request_bytes <= placement.heap_room_bytes;
    placement.fits_heap_without_window =
        request_bytes <= min_u64(budget->automatic_bytes, data_room_bytes);
    return placement;
}

bool placement_can_be_swapped(const struct budget *budget, const struct swap_demand *demand)
{
    const uint64_t room_bytes = swap_room_bytes(capacity_of(budget), budget->inputs.held_bytes);
    return sub_u64(demand->all_bytes, room_bytes) <= demand->disk_bytes;
}

bool placement_fits_with_swap(const struct budget *budget, const struct swap_demand *demand)
{
    const struct capacity capacity = capacity_of(budget);
    const uint64_t room_bytes = swap_room_bytes(capacity, budget->inputs.held_bytes);
    const uint64_t beside_bytes =
        min_u64(sub_u64(demand->all_bytes, demand->block_bytes), swap_floor_bytes(capacity.bytes));
    /* Most of their pages may be in use, so only a little is counted on. */
    const uint64_t library_bytes =
        capacity.is_enforced ? 0 : min_u64(demand->library_bytes, capacity.bytes / SMALL_PART);
    const bool can_settle =
        !demand->has_spilled &&
        add_u64(demand->all_bytes, sub_u64(budget->inputs.held_bytes, library_bytes)) <=
            swap_settled_bytes(capacity);
    return (can_settle || add_u64(demand->block_bytes, beside_bytes) <= room_bytes) &&
           placement_can_be_swapped(budget, demand);
}

/* 48 MiB are for small allocations and stacks. */
uint64_t placement_data_kept_bytes(uint64_t blas_buffers)
{
    return add_u64(48 * MIB, mul_u64(blas_buffers, 136 * MIB));
}

struct job {
    struct guard guard;
    uint64_t peak_bytes;
    bool can_swap;
};

/* Tries the worst case: one allocation by an empty process, whose reserve is the largest. */
static bool spills_under(uint64_t limit_bytes, const void *context)
{
    const struct job *job = context;
    struct budget_inputs inputs = budget_no_inputs();
    inputs.guard = job->guard;
    inputs.limit_bytes = limit_bytes;
    const struct budget budget = budget_plan(&inputs);
    const bool is_swapped =
        job->guard.kind != GUARD_OFF && job->peak_bytes > swap_resident_bytes(capacity_of(&budget));
    return is_swapped ||
           !(job->can_swap || placement_plan(&budget, UNBOUNDED, job->peak_bytes).fits_heap);
}

static uint64_t limit_to_fit(struct job job)
{
    if (!spills_under(job.peak_bytes, &job))
        return job.peak_bytes;
    return bisect_last(job.peak_bytes, UNBOUNDED, spills_under, &job) + 1;
}

uint64_t placement_limit_to_fit(struct guard guard, uint64_t peak_bytes)
{
    return limit_to_fit((struct job){guard, peak_bytes, false});
}

uint64_t placement_limit_to_fit_with_swap(struct guard guard, uint64_t peak_bytes)
{
    return limit_to_fit((struct job){guard, peak_bytes, true});
}
