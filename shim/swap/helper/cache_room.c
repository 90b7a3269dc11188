#include "shim/swap/helper/internal.h"

static struct cache_room {
    const struct meter *meter;
    const struct replacement *policy;
    const struct keyed *order;
    size_t ranked;
    uint64_t needed_bytes;
    uint64_t rest_until_ns;
    bool has_new_survey;
} room;

void cache_room_prepare(const struct meter *meter, const struct replacement *policy)
{
    room = (struct cache_room){.meter = meter, .policy = policy};
    swap_cache_prepare();
    walks_prepare();
}

void cache_room_note_survey(void)
{
    const struct survey *survey = room.meter->survey;
    swap_cache_measure(survey);
    room.needed_bytes = swap_policy_needed_cache_bytes(room.policy, survey->units);
    room.ranked = 0;
    room.has_new_survey = true;
}

void cache_room_note_eviction(const struct keyed *order, size_t count)
{
    room.needed_bytes = swap_policy_needed_cache_bytes(room.policy, room.meter->survey->units);
    room.order = order;
    room.ranked = count;
}

uint64_t cache_room_excess_bytes(const struct bounds *bounds)
{
    return sub_u64(room.needed_bytes, bounds->cache_bytes);
}

/* With little needed, the estimate may be of the program's own files, and a drop costs nothing. */
uint64_t cache_room_excess_now_bytes(const struct bounds *bounds)
{
    if (room.has_new_survey || room.needed_bytes <= bounds->cache_bytes / 2 ||
        room.meter->last_ns < room.rest_until_ns)
        return 0;
    return sub_u64(swap_cache_estimate_bytes(room.meter->last.file_bytes), bounds->cache_bytes);
}

void cache_room_rest_until(uint64_t time_ns)
{
    room.rest_until_ns = time_ns;
}

static bool may_be_overfull(const struct bounds *bounds)
{
    const struct meter *meter = room.meter;
    const uint64_t most_bytes =
        add_u64(bounds->capacity_bytes, bounds->capacity_bytes / MARGIN_PART);
    return swap_cache_may_exceed(
        sub_u64(most_bytes, meter->last.total_bytes + *meter->pager.probation_bytes),
        swap_batch_bytes(bounds->capacity_bytes), meter->last.file_bytes);
}

uint64_t cache_room_tend(const struct bounds *bounds)
{
    const struct survey *survey = room.meter->survey;
    if (room.has_new_survey) {
        swap_policy_keep_cache(room.policy, survey->units, room.order, room.ranked,
                               max_u64(room.needed_bytes, bounds->cache_bytes));
        swap_cache_drop_chosen(survey, room.meter->last.file_bytes);
        walks_list(survey, bounds->capacity_bytes / 2);
    } else if (may_be_overfull(bounds)) {
        swap_cache_drop_unknown(survey, room.meter->last.file_bytes);
    }
    room.has_new_survey = false;
    return walks_follow();
}
