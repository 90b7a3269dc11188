#include "planner/keep_policy.h"

#include "planner/chunks.h"

#include <stddef.h>

/* A stream holds the chunk in use and the one before, and the kernel reads one more ahead. */
#define ONE_STREAM_BYTES (3 * CHUNK_BYTES)
#define LEAST_STREAM_BYTES (2 * ONE_STREAM_BYTES)
#define STREAM_ROOM_PART 16
/* Each chunk that streams past without trouble takes this much of the extra room back. */
#define STREAM_DECAY_BYTES (CHUNK_BYTES / 32)
/* A trial reads one chunk again, so this bounds what trials add to the reads. */
#define TRIAL_GAP_BYTES (32 * CHUNK_BYTES)
/* Multiples of the golden ratio spread the trials evenly over the kept ranges. */
#define GOLDEN_FRACTION UINT32_C(0x9e3779b9)

static void begin_trial(struct keep_policy *policy, struct residency *cache)
{
    const uint32_t fraction = ++policy->trials * GOLDEN_FRACTION;
    struct resident_range *range = cache->kept.oldest;
    for (uint64_t place = cache->kept_bytes / CHUNK_BYTES * fraction >> 32;
         place > 0 && range->newer; place--)
        range = range->newer;
    residency_release(cache, range);
    policy->on_trial = range;
    policy->replaceable_bytes = cache->kept_bytes;
}

static void end_trial(struct keep_policy *policy, const struct residency *cache)
{
    policy->on_trial = NULL;
    policy->next_trial_at_bytes = cache->evicted_bytes + TRIAL_GAP_BYTES;
}

/* The range on trial has a place waiting for it. */
static bool has_room(const struct keep_policy *policy, const struct residency *cache)
{
    return cache->kept_bytes + (policy->on_trial ? 2 : 1) * CHUNK_BYTES <= policy->most_bytes;
}

static void replace_oldest(struct keep_policy *policy, struct residency *cache,
                           struct resident_range *range)
{
    if (cache->evicted_bytes - range->evicted_at_bytes < policy->stream_bytes)
        policy->extra_stream_bytes += ONE_STREAM_BYTES;
    policy->replaceable_bytes = sub_u64(policy->replaceable_bytes, cache->kept.oldest->bytes);
    residency_release(cache, cache->kept.oldest);
    residency_keep(cache, range);
    if (policy->replaceable_bytes == 0)
        end_trial(policy, cache);
}

void keep_policy_arrival(struct keep_policy *policy, struct residency *cache,
                         struct resident_range *range, bool comes_whole)
{
    const uint64_t came_before_at_bytes = range->arrived_at_bytes;
    range->arrived_at_bytes = cache->evicted_bytes;
    if (range == policy->on_trial)
        end_trial(policy, cache);
    if (range->absence != MISS_EVICTED || range->hints.uncached)
        return;

    const struct resident_range *on_trial = policy->on_trial;
    if (comes_whole && has_room(policy, cache)) {
        residency_keep(cache, range);
    } else if (cache->kept_bytes == 0) {
        policy->on_trial = NULL;
    } else if (!comes_whole) {
        residency_release(cache, cache->kept.newest);
    } else if (on_trial && on_trial->bytes == 0 &&
               came_before_at_bytes > on_trial->evicted_at_bytes) {
        replace_oldest(policy, cache, range);
    } else {
        policy->extra_stream_bytes = sub_u64(policy->extra_stream_bytes, STREAM_DECAY_BYTES);
        if (!on_trial && cache->evicted_bytes >= policy->next_trial_at_bytes)
            begin_trial(policy, cache);
    }
}

uint64_t keep_policy_fit(struct keep_policy *policy, struct residency *cache, uint64_t room_bytes)
{
    policy->extra_stream_bytes = min_u64(policy->extra_stream_bytes, room_bytes / 2);
    policy->stream_bytes =
        max_u64(room_bytes / STREAM_ROOM_PART, LEAST_STREAM_BYTES) + policy->extra_stream_bytes;
    policy->most_bytes = sub_u64(room_bytes, policy->stream_bytes);
    while (cache->kept_bytes > policy->most_bytes)
        residency_release(cache, cache->kept.newest);
    return cache->kept_bytes > 0 ? cache->kept_bytes + policy->stream_bytes : 0;
}
