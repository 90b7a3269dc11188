#include "planner/pools/pools.h"

uint64_t eviction_allowed_bytes(const struct window *window, const struct rss_parts *rss)
{
    /* The ceiling leaves out every lease, and so both workspace and pinned chunks. */
    return sub_u64(window->ceiling_bytes, sub_u64(rss->other_bytes, window->workspace_bytes));
}

bool eviction_needs_full_scan(const struct round_observation *seen)
{
    return seen->rss.unfound_bytes > seen->window.margin_bytes / 2 &&
           seen->rss.spill_bytes > seen->allowed_bytes;
}

bool eviction_is_due_blindly(const struct round_observation *seen)
{
    /* All that goes may be dirty, and needs as much room again until it is written. */
    const uint64_t room_bytes =
        seen->spilled_bytes > seen->allowed_bytes ? seen->allowed_bytes / 2 : seen->allowed_bytes;
    return seen->rss.spill_bytes - seen->rss.pinned_bytes > max_u64(room_bytes, LEAST_WINDOW_BYTES);
}

/*
 * The room to keep for pages that wait to be written. A new region is likely to be filled faster
 * than the disk can take it, so room is made early. Only a new peak counts, or a temporary in a
 * loop would keep the window small for good.
 */
static uint64_t expected_backlog_bytes(struct eviction_policy *policy,
                                       const struct round_observation *seen)
{
    const uint64_t new_bytes = sub_u64(seen->spilled_bytes, policy->most_spilled_bytes);
    policy->most_spilled_bytes += new_bytes;
    const uint64_t most_bytes = min_u64(seen->allowed_bytes / 4 * 3, VAST_BYTES);
    return max_u64(min_u64(policy->backlog_room_bytes + new_bytes, new_bytes ? most_bytes : 0),
                   seen->backlog_bytes);
}

/* What the program has mapped since the last round, leaving out what calls pinned or unpinned. */
static uint64_t growth_bytes(const struct rss_parts *last, const struct rss_parts *rss)
{
    return min_u64(
        sub_u64(rss->spill_bytes, last->spill_bytes),
        sub_u64(rss->spill_bytes - rss->pinned_bytes, last->spill_bytes - last->pinned_bytes));
}

/* What a soft limit lends probation of the margin. What comes back there was cached before. */
static uint64_t lent_bytes(const struct window *window)
{
    return window->is_soft ? window->margin_bytes / 4 * 3 : 0;
}

/*
 * The window, less what is cached on its way to or from the disk, and less what the program maps
 * while the governor waits for a processor. Half the margin is there for those already.
 */
static uint64_t mappable_bytes(struct eviction_policy *policy, const struct residency *cache,
                               const struct round_observation *seen)
{
    const uint64_t evicted_bytes = sub_u64(cache->evicted_bytes, policy->last_evicted_bytes);
    policy->last_evicted_bytes = cache->evicted_bytes;
    policy->backlog_room_bytes =
        max_u64(sub_u64(policy->backlog_room_bytes, evicted_bytes / BACKLOG_DECAY_PART),
                expected_backlog_bytes(policy, seen));
    /* A walk along many columns needs the room more, as do pages that have come straight back. */
    if (seen->ahead_bytes > 0 || cache->policy.thrashed_bytes != policy->last_thrashed_bytes)
        policy->backlog_room_bytes = seen->backlog_bytes;
    policy->growth_room_bytes =
        max_u64(sub_u64(policy->growth_room_bytes, evicted_bytes / SMALL_PART),
                growth_bytes(&policy->last_rss, &seen->rss));
    if (seen->spilled_bytes <= seen->allowed_bytes)
        return seen->allowed_bytes;
    /* Under a soft limit the brake bounds the backlog, so it needs no room in advance. */
    const uint64_t moving_bytes = sub_u64(
        max_u64(seen->window.is_soft ? 0 : policy->backlog_room_bytes, policy->growth_room_bytes),
        seen->window.margin_bytes / 2);
    const uint64_t cached_bytes =
        min_u64(seen->probation_bytes + seen->backlog_bytes,
                seen->allowed_bytes / PROBATION_PART + seen->window.margin_bytes / 2);
    const uint64_t excess_bytes =
        seen->window.is_soft
            ? max_u64(moving_bytes, sub_u64(cached_bytes, lent_bytes(&seen->window)))
            : moving_bytes + seen->probation_bytes;
    return sub_u64(seen->allowed_bytes,
                   seen->ahead_bytes + min_u64(excess_bytes, seen->allowed_bytes / 4 * 3));
}

/* The smallest window. A blocked call may plan with all the room, so it is 0 until pages arrive. */
static uint64_t least_bytes(struct eviction_policy *policy, const struct residency *cache,
                            const struct round_observation *seen)
{
    const bool was_in_call = policy->is_in_call;
    policy->is_in_call = seen->window.workspace_bytes > 0;
    policy->has_loop =
        was_in_call && policy->is_in_call &&
        (policy->has_loop || cache->policy.thrashed_bytes != policy->last_thrashed_bytes ||
         growth_bytes(&policy->last_rss, &seen->rss) > 0);
    return policy->is_in_call && !policy->has_loop ? 0 : LEAST_WINDOW_BYTES;
}

uint64_t eviction_bound_bytes(struct eviction_policy *policy, struct residency *cache,
                              const struct round_observation *seen)
{
    const uint64_t bound_bytes = mappable_bytes(policy, cache, seen);
    const uint64_t floor_bytes = least_bytes(policy, cache, seen);
    policy->last_thrashed_bytes = cache->policy.thrashed_bytes;
    cache->policy.room_bytes = max_u64(bound_bytes, LEAST_WINDOW_BYTES);
    cache->policy.unit_bytes = CHUNK_BYTES;
    return max_u64(sub_u64(bound_bytes, seen->rss.unfound_bytes), floor_bytes);
}

uint64_t eviction_most_probation_bytes(const struct round_observation *seen, uint64_t bound_bytes)
{
    const uint64_t unused_bytes = sub_u64(seen->allowed_bytes, bound_bytes + seen->ahead_bytes);
    const uint64_t share_bytes =
        seen->allowed_bytes / PROBATION_PART / (seen->window.is_soft ? 1 : 2);
    if (seen->ahead_bytes > 0) /* a walk along many columns needs the room more */
        return 0;
    /* It can grow by a chunk beyond the room that was left for it, and so gets more next time. */
    return min_u64(min_u64(share_bytes, VAST_BYTES),
                   add_u64(unused_bytes, lent_bytes(&seen->window) + CHUNK_BYTES));
}

struct round_pace eviction_pace(struct eviction_policy *policy,
                                const struct round_observation *seen)
{
    const struct rss_parts *rss = &seen->rss;
    const struct rss_parts last = policy->last_rss;
    const bool in_call = seen->window.workspace_bytes > 0;
    if (rss->spill_bytes > last.spill_bytes || !in_call)
        policy->last_active_ns = seen->now_ns;
    policy->last_rss = *rss;

    const bool quiet = rss->spill_bytes == last.spill_bytes && rss->other_bytes == last.other_bytes;
    const bool crowded = seen->spilled_bytes > seen->allowed_bytes;
    const uint64_t unpinned_bytes = rss->spill_bytes - rss->pinned_bytes;
    const uint64_t room_bytes =
        add_u64(sub_u64(seen->allowed_bytes, unpinned_bytes), seen->window.margin_bytes);
    const uint64_t safe_ns = crowded && !quiet ? 0 : room_bytes / FASTEST_BYTES_PER_NS;
    /* In a blocked call nothing new is mapped as a rule, the less so the longer that has lasted. */
    const uint64_t calm_ns = quiet ? (seen->now_ns - policy->last_active_ns) / REST_PER_PAUSE : 0;
    const uint64_t least_ns = max_u64(calm_ns, SHORTEST_POLL_NS);
    return (struct round_pace){
        .wait_ns = min_u64(max_u64(safe_ns, least_ns), MOMENT_NS),
        .is_behind = unpinned_bytes + seen->backlog_bytes >
                     add_u64(seen->allowed_bytes, seen->window.margin_bytes / 2),
    };
}
