#include "planner/paging/paging.h"

struct capacity capacity_of(const struct budget *budget)
{
    const bool keeps_reserve =
        budget->source == HEADROOM_SYSTEM || budget->inputs.guard.kind == GUARD_SIZE;
    return (struct capacity){.bytes = add_u64(budget->inputs.held_bytes, budget->headroom_bytes),
                             .least_margin_bytes = keeps_reserve ? budget->reserve_bytes : 0,
                             .is_enforced = budget->source == HEADROOM_SYSTEM ||
                                            budget->source == HEADROOM_CGROUP};
}

uint64_t swap_floor_bytes(uint64_t capacity_bytes)
{
    return max_u64(LEAST_FLOOR_BYTES, min_u64(capacity_bytes / SMALL_PART, AMPLE_BYTES));
}

uint64_t swap_trigger_bytes(struct capacity capacity, uint64_t growth_bytes_per_ms)
{
    const uint64_t own_bytes = bound_less(capacity.bytes, capacity.shared_bytes);
    const uint64_t part = capacity.is_enforced ? MARGIN_PART / 2 : MARGIN_PART;
    const uint64_t least_bytes = min_u64(own_bytes / part, AMPLE_BYTES);
    const uint64_t most_bytes = own_bytes / (part / 2);
    const uint64_t margin_bytes =
        min_u64(add_u64(least_bytes, mul_u64(growth_bytes_per_ms, REACTION_MS)), most_bytes);
    return bound_less(capacity.bytes, max_u64(margin_bytes, capacity.least_margin_bytes));
}

uint64_t swap_trigger_beside_bytes(struct capacity capacity, uint64_t growth_bytes_per_ms,
                                   uint64_t clean_bytes)
{
    const uint64_t bytes = add_u64(swap_trigger_bytes(capacity, growth_bytes_per_ms), clean_bytes);
    capacity.is_enforced = false;
    return min_u64(bytes, swap_trigger_bytes(capacity, growth_bytes_per_ms));
}

uint64_t swap_resident_bytes(struct capacity capacity)
{
    capacity.is_enforced = false;
    return swap_trigger_bytes(capacity, FASTEST_BYTES_PER_NS * MILLISECOND_NS);
}

uint64_t swap_settled_bytes(struct capacity capacity)
{
    if (capacity.is_enforced || capacity.bytes == UNBOUNDED)
        return swap_resident_bytes(capacity);
    return sub_u64(capacity.bytes,
                   max_u64(capacity.bytes / MARGIN_PART / 2, capacity.least_margin_bytes));
}

uint64_t swap_settled_trigger_bytes(struct capacity capacity, uint64_t demand_bytes,
                                    uint64_t growth_bytes_per_ms)
{
    const uint64_t most_bytes = swap_settled_bytes(capacity);
    const uint64_t known_bytes = add_u64(demand_bytes, swap_drift_bytes(capacity.bytes));
    return min_u64(most_bytes, max_u64(known_bytes, sub_u64(most_bytes, mul_u64(growth_bytes_per_ms,
                                                                                REACTION_MS))));
}

uint64_t swap_drift_bytes(uint64_t capacity_bytes)
{
    return swap_batch_bytes(capacity_bytes) / 4;
}

uint64_t swap_room_bytes(struct capacity capacity, uint64_t fixed_bytes)
{
    return bound_less(swap_resident_bytes(capacity), fixed_bytes);
}

uint64_t swap_held_in_call_bytes(uint64_t capacity_bytes, struct swappable_memory memory)
{
    return add_u64(memory.operand_bytes,
                   min_u64(sub_u64(memory.all_bytes, memory.operand_bytes),
                           add_u64(swap_floor_bytes(capacity_bytes), memory.buffer_bytes)));
}

uint64_t swap_batch_bytes(uint64_t capacity_bytes)
{
    return max_u64(LEAST_BATCH_BYTES, capacity_bytes / SMALL_PART);
}

uint64_t swap_next_batch_bytes(uint64_t capacity_bytes, uint64_t last_bytes, uint64_t run_ns,
                               uint64_t survey_ns)
{
    const uint64_t bytes = mul_u64(last_bytes, REST_PER_PAUSE * survey_ns) / max_u64(run_ns, 1);
    return max_u64(swap_batch_bytes(capacity_bytes), min_u64(bytes, capacity_bytes / IDLE_PART));
}

uint64_t swap_cache_room_bytes(uint64_t capacity_bytes, uint64_t trigger_bytes)
{
    return max_u64(sub_u64(capacity_bytes, trigger_bytes), capacity_bytes / MARGIN_PART);
}

/* A strided loop can map all of the pools' cache in an instant, so that has to fit beside RSS. */
uint64_t swap_braking_bytes(const struct brake_inputs *inputs)
{
    const uint64_t margin_bytes = inputs->capacity_bytes / MARGIN_PART;
    const uint64_t held_bytes = inputs->resident_bytes + inputs->probation_bytes +
                                inputs->backlog_bytes + (inputs->is_holding ? margin_bytes : 0);
    const uint64_t most_held_bytes = inputs->is_enforced
                                         ? add_u64(inputs->trigger_bytes, margin_bytes)
                                         : sub_u64(inputs->capacity_bytes, CHUNK_BYTES);
    const uint64_t mapped_bytes = min_u64(sub_u64(inputs->resident_bytes, inputs->brake_bytes),
                                          sub_u64(inputs->unpinned_bytes, LEAST_WINDOW_BYTES));
    return max_u64(mapped_bytes,
                   min_u64(sub_u64(held_bytes, most_held_bytes), inputs->backlog_bytes));
}

uint64_t swap_poll_ns(uint64_t room_bytes, uint64_t growth_bytes_per_ms)
{
    const uint64_t least_ns = growth_bytes_per_ms > 2 * CHUNK_BYTES ? BUSY_NS : 2 * BUSY_NS;
    return min_u64(max_u64(room_bytes / FASTEST_BYTES_PER_NS, least_ns), RECENT_NS);
}

uint64_t swap_window_bytes(uint64_t room_bytes, uint64_t spilled_bytes,
                           struct recent_traffic traffic)
{
    /* Until a good part of the room has come back to it, the window is not short of room. */
    const double share =
        (double)traffic.pool_bytes /
        ((double)traffic.pool_bytes + (double)traffic.own_bytes * 2 + (double)room_bytes / 4 + 1);
    return min_u64(spilled_bytes,
                   max_u64(LEAST_WINDOW_BYTES, (uint64_t)((double)room_bytes * share)));
}
