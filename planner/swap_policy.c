#include "planner/swap_policy.h"

#include "planner/paging.h"
#include "planner/swap_reading.h"

uint64_t swap_unit_bytes(uint64_t capacity_bytes)
{
    /* A huge page leaves the page cache whole or not at all. */
    uint64_t bytes = swap_reading_can_be_wide(capacity_bytes) ? HUGE_PAGE_BYTES : 256 * KIB;
    while (bytes < GIB && 2 * bytes <= capacity_bytes / UNITS_IN_CAPACITY)
        bytes *= 2;
    return bytes;
}

struct swap_returns swap_policy_observe(struct replacement *policy, struct swap_units before,
                                        struct swap_units now)
{
    struct swap_returns returns = {0};
    for (size_t i = 0, old = 0; i < now.count; i++) {
        struct swap_unit *unit = &now.list[i];
        while (old < before.count && before.list[old].start < unit->start)
            old++;
        const bool is_known = old < before.count && before.list[old].start == unit->start;
        struct swap_unit known = is_known ? before.list[old] : (struct swap_unit){0};
        if (known.history.eviction_time != 0 && !unit->is_swapped)
            known = (struct swap_unit){0}; /* it was freed, and these are other data */
        unit->history = known.history;
        unit->returned_bytes = known.returned_bytes;
        const uint64_t grown_bytes = sub_u64(unit->resident_bytes, known.resident_bytes);
        const uint64_t cached_bytes = min_u64(grown_bytes, known.cached_bytes);
        unit->cached_bytes = known.cached_bytes - (uint32_t)cached_bytes;
        if (grown_bytes == 0)
            continue;
        replacement_note_arrival(policy, &unit->history, grown_bytes);
        returns.cached_bytes += cached_bytes;
        returns.read_bytes += unit->is_swapped ? grown_bytes - cached_bytes : 0;
        unit->returned_bytes =
            unit->is_swapped
                ? (uint32_t)min_u64(unit->returned_bytes + grown_bytes, unit->resident_bytes)
                : 0;
    }
    return returns;
}

void swap_policy_note_use(const struct replacement *policy, struct swap_units units, uint64_t start,
                          uint64_t end, bool is_over)
{
    for (struct swap_unit *unit = units.list; unit < units.list + units.count; unit++) {
        if (unit->start >= start && unit->start < end && unit->resident_bytes > 0) {
            replacement_note_use(policy, &unit->history);
            unit->is_in_use = unit->is_in_use || !is_over;
        }
    }
}

/* The lowest leaves first. */
static uint64_t rank_of(const struct replacement *policy, const struct swap_unit *unit)
{
    const uint64_t tier = unit->is_in_use ? 3 : unit->is_shared ? 2 : 1;
    return tier * REPLACEMENT_FARTHEST - replacement_distance(policy, &unit->history);
}

size_t swap_policy_choose(const struct replacement *policy, struct swap_units units,
                          uint64_t wanted_bytes, uint64_t needed_bytes, struct keyed *order)
{
    size_t count = 0;
    for (size_t i = 0; i < units.count; i++)
        if (units.list[i].resident_bytes > 0 && !units.list[i].is_barred)
            order[count++] = (struct keyed){rank_of(policy, &units.list[i]), i};
    sort_keyed(order, count);
    for (uint64_t i = 0, bytes = 0; i < count && bytes < wanted_bytes; i++) {
        struct swap_unit *unit = &units.list[order[i].value];
        unit->is_victim = !unit->is_in_use || bytes < needed_bytes;
        bytes += unit->resident_bytes;
    }
    return count;
}

void swap_policy_end_probation(struct swap_units units)
{
    for (size_t i = 0; i < units.count; i++)
        units.list[i].cached_bytes = 0;
}

uint64_t swap_policy_grant_probation(struct swap_units units, const struct keyed *order,
                                     size_t count, uint64_t most_bytes)
{
    uint64_t bytes = 0;
    swap_policy_end_probation(units);
    while (count-- > 0) {
        struct swap_unit *unit = &units.list[order[count].value];
        if (unit->is_victim && bytes + unit->clean_bytes <= most_bytes)
            unit->cached_bytes = unit->clean_bytes;
        bytes += unit->cached_bytes;
    }
    return bytes;
}

void swap_policy_evicted(struct replacement *policy, struct swap_unit *unit)
{
    replacement_note_eviction(policy, &unit->history, unit->resident_bytes);
    unit->resident_bytes = 0;
}
