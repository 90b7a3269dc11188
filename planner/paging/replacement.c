#include "planner/paging/paging.h"

#include <stdatomic.h>

/* How long a new unit is sheltered. At least half of the room is always open to choice. */
static uint64_t shelter_time(const struct replacement *policy)
{
    const uint64_t least =
        max_u64(policy->room_bytes / SMALL_PART, STREAM_UNITS * policy->unit_bytes);
    return min_u64(max_u64(least, (uint64_t)policy->shelter_time), policy->room_bytes / 2);
}

static uint64_t age_of(const struct replacement *policy, const struct history *unit)
{
    return policy->time - unit->arrival_time;
}

/* Divides, but ends at 0, since the program may have asked for a trap on underflow. */
static double faded(double bytes, double fading)
{
    return bytes > 1e-6 ? bytes / fading : 0;
}

/* Moves time on. What we have learnt fades over one lap, since a unit takes that long to return. */
static void pass_time(struct replacement *policy, uint64_t bytes)
{
    const double fading =
        1 + (double)bytes / ((double)max_u64(policy->room_bytes, policy->last_gap) + 1);
    const double pending_bytes = faded(policy->idle_pending_bytes, fading);
    policy->time += bytes;
    policy->idle_evicted_bytes =
        faded(policy->idle_evicted_bytes + policy->idle_pending_bytes - pending_bytes, fading);
    policy->idle_pending_bytes = pending_bytes;
    policy->idle_returned_bytes = faded(policy->idle_returned_bytes, fading);
    policy->shelter_time = faded(policy->shelter_time, fading);
}

static void note_return(struct replacement *policy, struct history *unit, uint64_t bytes)
{
    const uint64_t age = age_of(policy, unit);
    const bool is_quick = policy->time - unit->eviction_time < policy->room_bytes / QUICK_PART;
    policy->idle_returned_bytes += unit->left_idle ? unit->evicted_bytes : 0;
    /* With many streams side by side, each stays on its unit for longer than it was sheltered. */
    if (is_quick && !unit->left_idle && 2 * age < policy->room_bytes / 2)
        policy->shelter_time = (double)max_u64(shelter_time(policy), 2 * age);
    policy->returned_bytes += unit->evicted_bytes;
    policy->thrashed_bytes += is_quick ? bytes : 0;
    policy->last_gap = is_quick ? policy->last_gap : age;
    unit->heat = is_quick ? (uint8_t)min_u64(unit->heat + 1U, MOST_HEAT) : 0;
    unit->gap = is_quick ? 0 : age;
    unit->evicted_bytes = 0;
}

void replacement_note_arrival(struct replacement *policy, struct history *unit, uint64_t bytes)
{
    const uint32_t returned_bytes = (uint32_t)min_u64(bytes, unit->absent_bytes);
    if (returned_bytes > 0)
        refaults_note_return(policy->refaults, unit->evicted_before_bytes, returned_bytes);
    unit->absent_bytes -= returned_bytes;
    policy->absent_bytes -= returned_bytes;
    if (unit->evicted_bytes > 0)
        note_return(policy, unit, bytes);
    pass_time(policy, bytes);
    unit->arrival_time = policy->time;
}

void replacement_note_use(const struct replacement *policy, struct history *unit)
{
    unit->arrival_time = policy->time;
    unit->gap = 0;
}

/* Pages of the unit that did not come back have been away for longer. */
void replacement_note_trim(struct replacement *policy, struct history *unit, uint64_t bytes)
{
    if (!policy->refaults)
        return;
    const uint64_t now_bytes = atomic_fetch_add(&policy->refaults->evicted_bytes, bytes) + bytes;
    const uint32_t before_bytes = unit->absent_bytes;
    const double share = (double)bytes / (double)max_u64(before_bytes + bytes, 1);
    unit->evicted_before_bytes +=
        (uint64_t)(share * (double)sub_u64(now_bytes, unit->evicted_before_bytes));
    unit->absent_bytes =
        (uint32_t)max_u64(before_bytes, min_u64(before_bytes + bytes, policy->unit_bytes));
    policy->absent_bytes += unit->absent_bytes - before_bytes;
}

void replacement_forget(struct replacement *policy, struct history *unit)
{
    policy->absent_bytes -= unit->absent_bytes;
    *unit = (struct history){0};
}

void replacement_note_eviction(struct replacement *policy, struct history *unit, uint32_t bytes)
{
    replacement_note_trim(policy, unit, bytes);
    unit->left_idle = age_of(policy, unit) >= unit->gap;
    unit->eviction_time = max_u64(policy->time, 1);
    unit->evicted_bytes = bytes;
    policy->idle_pending_bytes += unit->left_idle ? bytes : 0;
}

/* How far an idle unit's age is believed: the share of the idle units that left and stayed away. */
static double trust(const struct replacement *policy)
{
    const double returned = policy->idle_returned_bytes;
    const double stayed =
        (policy->idle_evicted_bytes > returned ? policy->idle_evicted_bytes - returned : 0) +
        (double)policy->room_bytes / SMALL_PART + 1;
    return stayed / (stayed + returned + PENDING_WEIGHT * policy->idle_pending_bytes);
}

uint64_t replacement_distance(const struct replacement *policy, const struct history *unit)
{
    const uint64_t age = age_of(policy, unit);
    const uint64_t shelter = shelter_time(policy);
    if (age < shelter)
        return age * REPLACEMENT_UNSHELTERED / shelter;
    const uint64_t distance =
        age < unit->gap ? unit->gap - age : (uint64_t)((double)age * trust(policy)) >> unit->heat;
    const bool is_likely_changed = unit->eviction_time == 0 || unit->heat > 0;
    return REPLACEMENT_UNSHELTERED + (is_likely_changed ? distance / 2 : distance);
}
