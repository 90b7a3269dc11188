#include "planner/swap_policy.h"

#include "planner/swap_reading.h"

enum {
    UNITS_IN_CAPACITY = 256,
    CHANCES = 2,
    PROBE_PART = 16, /* of the victims, at least this part is kept units */
    STALE_ROOMS = 2, /* a streamed unit that has stayed for this many rooms of arrivals is kept */
    /* These are parts of the room. */
    QUICK_PART = 16, /* a unit that is back within this time was in use when it left */
    LEAST_STREAM_PART = 16,
    MOST_STREAM_PART = 6,
};

uint64_t swap_unit_bytes(uint64_t capacity_bytes)
{
    /* A huge page leaves the page cache whole or not at all. */
    uint64_t bytes = swap_reading_can_be_wide(capacity_bytes) ? HUGE_PAGE_BYTES : 256 * KIB;
    while (bytes < GIB && 2 * bytes <= capacity_bytes / UNITS_IN_CAPACITY)
        bytes *= 2;
    return bytes;
}

static void note_return(struct swap_policy *policy, struct swap_unit *unit)
{
    const bool is_quick = policy->time - unit->time < policy->room_bytes / QUICK_PART;
    if (!unit->is_streamed)
        policy->kept_returned_bytes += unit->evicted_bytes;
    policy->thrashed_bytes += is_quick ? unit->resident_bytes : 0;
    unit->chances = is_quick ? CHANCES : 0;
    unit->is_streamed = !is_quick;
    unit->evicted_bytes = 0;
}

static uint64_t faded(uint64_t bytes, uint64_t elapsed, uint64_t room_bytes)
{
    return (uint64_t)((double)bytes * (double)room_bytes / (double)(room_bytes + elapsed + 1));
}

void swap_policy_observe(struct swap_policy *policy, struct swap_units before,
                         struct swap_units now)
{
    uint64_t arrived_bytes = 0;
    for (size_t i = 0, old = 0; i < now.count; i++) {
        struct swap_unit *unit = &now.list[i];
        while (old < before.count && before.list[old].start < unit->start)
            old++;
        const bool is_known = old < before.count && before.list[old].start == unit->start;
        const struct swap_unit known = is_known ? before.list[old] : (struct swap_unit){0};
        unit->is_streamed = known.is_streamed;
        unit->was_evicted = known.was_evicted;
        unit->chances = known.chances;
        unit->evicted_bytes = known.evicted_bytes;
        unit->time = known.time;
        if (unit->resident_bytes <= known.resident_bytes)
            continue;
        if (unit->evicted_bytes > 0)
            note_return(policy, unit);
        arrived_bytes += unit->resident_bytes - known.resident_bytes;
        policy->returned_bytes +=
            unit->was_evicted ? unit->resident_bytes - known.resident_bytes : 0;
        unit->time = policy->time + 1;
    }
    policy->time += arrived_bytes + 1;
    policy->kept_evicted_bytes =
        faded(policy->kept_evicted_bytes, arrived_bytes, policy->room_bytes);
    policy->kept_returned_bytes =
        faded(policy->kept_returned_bytes, arrived_bytes, policy->room_bytes);
}

void swap_policy_note_use(const struct swap_policy *policy, struct swap_units units, uint64_t start,
                          uint64_t end, bool is_over)
{
    for (struct swap_unit *unit = units.list; unit < units.list + units.count; unit++) {
        if (unit->start >= start && unit->start < end && unit->resident_bytes > 0) {
            unit->time = policy->time;
            unit->is_streamed = false;
            unit->is_in_use = unit->is_in_use || !is_over;
        }
    }
}

/* The resident units, oldest first. */
struct candidates {
    struct swap_unit *units;
    const struct keyed *order;
    size_t count;
};

enum source { FROM_STREAM, FROM_KEPT, FROM_UNSHARED, FROM_UNUSED, FROM_ANY };

static uint64_t take_oldest(const struct swap_policy *policy, struct candidates candidates,
                            enum source source, uint64_t wanted_bytes)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < candidates.count && bytes < wanted_bytes; i++) {
        struct swap_unit *unit = &candidates.units[candidates.order[i].value];
        if (unit->is_victim || (unit->is_shared && source < FROM_UNUSED) ||
            (unit->is_in_use && source < FROM_ANY) ||
            (source <= FROM_KEPT && unit->is_streamed != (source == FROM_STREAM)))
            continue;
        if (source == FROM_KEPT && unit->chances > 0) {
            unit->chances--;
            unit->time = policy->time;
        } else {
            unit->is_victim = true;
            bytes += unit->resident_bytes;
        }
    }
    return bytes;
}

/* The oldest of the stream take the places of the kept units that leave. */
static void keep_from_stream(struct candidates candidates, uint64_t wanted_bytes)
{
    for (size_t i = 0; i < candidates.count && wanted_bytes > 0; i++) {
        struct swap_unit *unit = &candidates.units[candidates.order[i].value];
        if (unit->is_streamed && !unit->is_victim) {
            unit->is_streamed = false;
            wanted_bytes = sub_u64(wanted_bytes, unit->resident_bytes);
        }
    }
}

/* A unit is back only a lap after it left, so half of them coming back counts as all. */
static uint64_t wanted_from_stream(const struct swap_policy *policy, uint64_t wanted_bytes)
{
    const double returning =
        2 * (double)policy->kept_returned_bytes / (double)(policy->kept_evicted_bytes + 1);
    return min_u64((uint64_t)((double)wanted_bytes * (returning < 1 ? returning : 1)),
                   wanted_bytes - wanted_bytes / PROBE_PART);
}

void swap_policy_choose(struct swap_policy *policy, struct swap_units units, uint64_t wanted_bytes,
                        uint64_t needed_bytes, struct keyed *order)
{
    struct candidates candidates = {units.list, order, 0};
    uint64_t stream_bytes = 0;
    for (size_t i = 0; i < units.count; i++) {
        struct swap_unit *unit = &units.list[i];
        if (unit->resident_bytes == 0 || unit->is_barred)
            continue;
        /* What is left of a stream that has stopped would otherwise never be taken. */
        if (sub_u64(policy->time, unit->time) > STALE_ROOMS * policy->room_bytes)
            unit->is_streamed = false;
        order[candidates.count++] = (struct keyed){unit->time, i};
        stream_bytes += unit->is_streamed ? unit->resident_bytes : 0;
    }
    sort_keyed(order, candidates.count);
    const uint64_t spare_bytes = sub_u64(stream_bytes, policy->room_bytes / LEAST_STREAM_PART);
    uint64_t bytes = take_oldest(policy, candidates, FROM_STREAM,
                                 min_u64(spare_bytes, wanted_from_stream(policy, wanted_bytes)));
    stream_bytes -= bytes;
    for (enum source source = FROM_KEPT; source < FROM_ANY; source++)
        bytes += take_oldest(policy, candidates, source, sub_u64(wanted_bytes, bytes));
    take_oldest(policy, candidates, FROM_ANY, sub_u64(min_u64(needed_bytes, wanted_bytes), bytes));
    keep_from_stream(candidates, sub_u64(stream_bytes, policy->room_bytes / MOST_STREAM_PART));
}

void swap_policy_evicted(struct swap_policy *policy, struct swap_unit *unit)
{
    if (!unit->is_streamed)
        policy->kept_evicted_bytes += unit->resident_bytes;
    unit->was_evicted = true;
    unit->evicted_bytes = unit->resident_bytes;
    unit->resident_bytes = 0;
    unit->time = policy->time;
}
