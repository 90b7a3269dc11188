#include "planner/eviction_policy.h"

#include "planner/chunks.h"
#include "planner/column_walk.h"

#define MOST_EARLY_BYTES (512 * MIB)
#define READ_AHEAD_LIFE_NS (200 * MILLISECOND_NS)
/* No program maps pages faster than this. */
#define FASTEST_BYTES_PER_NS 16
#define CALL_POLL_NS (8 * MILLISECOND_NS)
#define LONGEST_POLL_NS (50 * MILLISECOND_NS)
#define LONG_CALL_NS (500 * MILLISECOND_NS)
#define LONG_CALL_SLOWING 4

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

/*
 * Early eviction keeps part of the window unmapped, as room for pages that are in the page cache on
 * their way to or from the disk. We can't stop a program that writes faster than the disk, but we
 * can start to evict before the window is full. While data only passes through, as in a fill, that
 * costs nothing, so most of the window is kept free. Each refault shows that the program did want
 * an evicted chunk again, and gives some of the window back to it.
 */
static uint64_t early_eviction_bytes(struct eviction_policy *policy, struct residency *cache,
                                     const struct round_observation *seen)
{
    const uint64_t allowed_bytes = seen->allowed_bytes;
    const uint64_t most_bytes = min_u64(allowed_bytes / 4 * 3, MOST_EARLY_BYTES);
    const uint64_t credit_bytes =
        sub_u64(policy->refault_credit_bytes + cache->refaults * 2 * CHUNK_BYTES,
                cache->other_arrivals * CHUNK_BYTES / 2);
    policy->refault_credit_bytes = min_u64(credit_bytes, most_bytes);
    cache->refaults = cache->other_arrivals = 0;
    cache->refault_distance_bytes = most_bytes;

    if (seen->has_read_ahead)
        policy->read_ahead_until_ns = seen->now_ns + READ_AHEAD_LIFE_NS;
    if (seen->now_ns < policy->read_ahead_until_ns)
        return allowed_bytes / READ_AHEAD_WINDOW_PART;
    return seen->spilled_bytes > add_u64(allowed_bytes, allowed_bytes / 8)
               ? most_bytes - policy->refault_credit_bytes
               : 0;
}

uint64_t eviction_bound_bytes(struct eviction_policy *policy, struct residency *cache,
                              const struct round_observation *seen)
{
    const uint64_t early_bytes = early_eviction_bytes(policy, cache, seen);
    return max_u64(sub_u64(seen->allowed_bytes, early_bytes + seen->rss.unfound_bytes),
                   LEAST_WINDOW_BYTES);
}

uint64_t eviction_period_ns(uint64_t usual_ns, bool in_long_call)
{
    return in_long_call ? LONG_CALL_SLOWING * usual_ns : usual_ns;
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

    const bool in_long_call = seen->now_ns - policy->last_active_ns > LONG_CALL_NS;
    const bool quiet = rss->spill_bytes == last.spill_bytes && rss->other_bytes == last.other_bytes;
    const bool crowded = seen->spilled_bytes > seen->allowed_bytes;
    const uint64_t unpinned_bytes = rss->spill_bytes - rss->pinned_bytes;
    const uint64_t room_bytes =
        add_u64(sub_u64(seen->allowed_bytes, unpinned_bytes), seen->window.margin_bytes);
    const uint64_t safe_ns = crowded && !quiet ? 0 : room_bytes / FASTEST_BYTES_PER_NS;
    const uint64_t least_ns =
        quiet && in_call ? eviction_period_ns(CALL_POLL_NS, in_long_call) : SHORTEST_POLL_NS;
    return (struct round_pace){
        .wait_ns = min_u64(max_u64(safe_ns, least_ns), LONGEST_POLL_NS),
        .is_behind = unpinned_bytes + seen->backlog_bytes > seen->allowed_bytes,
        .in_long_call = in_long_call,
    };
}
