#include "planner/swap/swap.h"

uint64_t swap_unit_bytes(uint64_t capacity_bytes)
{
    /* A huge page leaves the page cache whole or not at all. */
    uint64_t bytes = swap_reads_can_be_wide(capacity_bytes) ? HUGE_PAGE_BYTES : 256 * KIB;
    while (bytes < GIB && 4 * bytes <= capacity_bytes / GRAIN_PART)
        bytes *= 2;
    return bytes;
}

/* Returns the bytes that came back from the disk. */
static uint64_t carry_over(const struct swap_unit *known, struct swap_unit *unit)
{
    unit->grown_bytes = (uint32_t)sub_u64(unit->resident_bytes, known->resident_bytes);
    unit->history = known->history;
    unit->stale_bytes =
        (uint32_t)min_u64(known->stale_bytes + sub_u64(unit->changed_bytes, known->changed_bytes),
                          unit->changed_bytes);
    unit->is_on_probation = known->is_on_probation && unit->grown_bytes == 0;
    unit->has_huge_pages =
        (known->has_huge_pages && known->resident_bytes + known->cached_bytes > 0) ||
        (unit->reads_huge_pages && unit->grown_bytes > 0);
    unit->may_have_cache = known->cached_bytes > 0 || swap_unit_is_stuck(unit);
    if (!unit->is_swapped)
        return 0;
    unit->returned_bytes =
        (uint32_t)min_u64(known->returned_bytes + unit->grown_bytes, unit->resident_bytes);
    return sub_u64(unit->grown_bytes, known->is_on_probation ? known->cached_bytes : 0);
}

static uint64_t latest_arrival(const struct swap_unit *one, const struct swap_unit *other)
{
    return max_u64(one->history.arrival_time, other->history.arrival_time);
}

/*
 * A survey doesn't show the order of arrivals. Neighbours that have all grown are taken to have
 * done so from the end at which the program was last seen, so that its front counts as the newest.
 */
static void note_arrivals(struct replacement *policy, struct swap_units units)
{
    for (size_t first = 0, end = 0; first < units.count; first = end + 1) {
        for (end = first; end < units.count && units.list[end].grown_bytes > 0;)
            end++;
        const bool is_backward =
            end > first &&
            latest_arrival(&units.list[end - 1], &units.list[min_u64(end, units.count - 1)]) >
                latest_arrival(&units.list[first], &units.list[sub_u64(first, 1)]);
        for (size_t i = first; i < end; i++) {
            struct swap_unit *unit = &units.list[is_backward ? end - 1 - (i - first) : i];
            replacement_note_arrival(policy, &unit->history, unit->grown_bytes);
        }
    }
}

/* Marks the units that a touch may have read: on either side, and up to two huge pages ahead. */
static void mark_neighbours(struct swap_units units, uint64_t unit_bytes)
{
    struct swap_unit *const end = units.list + units.count;
    uint64_t reach_end = 0;
    for (struct swap_unit *unit = units.list; unit < end; unit++) {
        if (unit + 1 < end && unit[1].start == unit->start + unit_bytes && unit[1].grown_bytes > 0)
            reach_end = max_u64(reach_end, unit[1].start);
        if (unit->grown_bytes > 0)
            reach_end = unit->start + unit_bytes + 2 * HUGE_PAGE_BYTES;
        unit->is_near_arrival = unit->start < reach_end;
        unit->may_have_cache =
            (unit->may_have_cache || unit->is_near_arrival) && unit->absent_bytes > 0;
    }
}

uint64_t swap_policy_observe(struct replacement *policy, struct swap_units before,
                             struct swap_units now)
{
    static const struct swap_unit unknown;
    uint64_t read_bytes = 0;
    for (size_t i = 0, old = 0; i < now.count; i++) {
        struct swap_unit *unit = &now.list[i];
        while (old < before.count && before.list[old].start < unit->start)
            old++;
        /* One that was evicted and is no longer swapped was freed, and these are other data. */
        const bool is_known = old < before.count && before.list[old].start == unit->start &&
                              (unit->is_swapped || before.list[old].history.eviction_time == 0);
        read_bytes += carry_over(is_known ? &before.list[old] : &unknown, unit);
    }
    note_arrivals(policy, now);
    mark_neighbours(now, policy->unit_bytes);
    return read_bytes;
}

static bool is_at_work(const struct replacement *policy, const struct swap_unit *unit)
{
    return !unit->is_victim && !unit->is_on_probation &&
           (unit->is_near_arrival ||
            replacement_distance(policy, &unit->history) < REPLACEMENT_UNSHELTERED);
}

/* What was read ahead may displace at most as much as stays resident. */
uint64_t swap_policy_needed_cache_bytes(const struct replacement *policy, struct swap_units units)
{
    uint64_t stuck_bytes = 0;
    uint64_t ahead_bytes = 0;
    uint64_t resident_bytes = 0;
    for (const struct swap_unit *unit = units.list; unit < units.list + units.count; unit++) {
        resident_bytes += unit->resident_bytes;
        if (swap_unit_is_stuck(unit))
            stuck_bytes += swap_unit_unmapped_bytes(unit);
        else if (is_at_work(policy, unit))
            ahead_bytes += unit->cached_bytes;
    }
    return stuck_bytes + min_u64(ahead_bytes, resident_bytes);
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

static void keep_if_room(struct swap_unit *unit, uint64_t *room_bytes)
{
    if (unit->drops_cache && unit->cached_bytes > 0 && unit->cached_bytes <= *room_bytes) {
        unit->drops_cache = false;
        unit->drops_stale = unit->stale_bytes > 0;
        *room_bytes -= unit->cached_bytes;
    }
}

void swap_policy_keep_cache(const struct replacement *policy, struct swap_units units,
                            const struct keyed *order, size_t count, uint64_t most_bytes)
{
    struct swap_unit *const end = units.list + units.count;
    uint64_t room_bytes = most_bytes;
    for (const struct swap_unit *unit = units.list; unit < end; unit++)
        room_bytes =
            sub_u64(room_bytes, swap_unit_is_stuck(unit) ? swap_unit_unmapped_bytes(unit) : 0);
    for (struct swap_unit *unit = units.list; unit < end; unit++) {
        /* To drop a few pages, the kernel would have to look at all the clean ones. */
        unit->drops_cache =
            !swap_unit_is_stuck(unit) && (unit->is_victim || unit->cached_bytes > 0 ||
                                          unit->stale_bytes > unit->clean_bytes / PAGES_PER_FETCH);
        if (is_at_work(policy, unit))
            keep_if_room(unit, &room_bytes);
    }
    while (count-- > 0)
        if (units.list[order[count].value].is_victim)
            keep_if_room(&units.list[order[count].value], &room_bytes);
    for (struct swap_unit *unit = units.list; unit < end; unit++) {
        if (unit->is_on_probation)
            keep_if_room(unit, &room_bytes);
        unit->cached_bytes = unit->drops_cache ? 0 : unit->cached_bytes;
        unit->stale_bytes = unit->drops_cache || unit->drops_stale ? 0 : unit->stale_bytes;
    }
}

void swap_policy_evicted(struct replacement *policy, struct swap_unit *unit)
{
    replacement_note_eviction(policy, &unit->history, unit->resident_bytes);
    unit->cached_bytes += unit->clean_bytes;
    unit->is_on_probation = true;
    unit->resident_bytes = unit->clean_bytes = unit->changed_bytes = unit->stale_bytes = 0;
}
