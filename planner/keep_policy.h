/*
 * Which ranges are kept: left resident while the rest of a repeated sweep streams past. Evicting
 * the oldest would evict just what such a sweep needs next.
 *
 * A range is kept when it returns from an eviction, if there is room. We can't see whether kept
 * ranges are still in use, so one at a time is evicted as a trial. If another range comes, goes and
 * returns while that one stays away, the other is in more use, and takes the place of a kept one.
 */
#ifndef SPILLWAY_PLANNER_KEEP_POLICY_H
#define SPILLWAY_PLANNER_KEEP_POLICY_H

#include "planner/residency.h"

/* It starts as all zeroes. Times are values of the cache's `evicted_bytes`. */
struct keep_policy {
    uint64_t most_bytes;         /* to keep */
    uint64_t stream_bytes;       /* the room for what is not kept */
    uint64_t extra_stream_bytes; /* of that, what a program with many streams has shown it needs */
    struct resident_range *on_trial;
    uint64_t replaceable_bytes; /* of what was kept when that trial began */
    uint64_t next_trial_at_bytes;
    uint32_t trials;
};

/*
 * The program has brought in a range that was not resident, and the cache has been told. Keeping
 * suits only ranges that come whole. Those that come a page at a time need the room instead.
 */
void keep_policy_arrival(struct keep_policy *policy, struct residency *cache,
                         struct resident_range *range, bool comes_whole);

/* Fits what is kept to the room. Returns what that needs with its stream; 0 if nothing is kept. */
uint64_t keep_policy_fit(struct keep_policy *policy, struct residency *cache, uint64_t room_bytes);

#endif
