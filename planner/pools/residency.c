#include "planner/pools/pools.h"

#include <stddef.h>

static void unlink_range(struct residency *cache, struct resident_range *range)
{
    cache->hand = cache->hand == range ? range->newer : cache->hand;
    *(range->older ? &range->older->newer : &cache->oldest) = range->newer;
    *(range->newer ? &range->newer->older : &cache->newest) = range->older;
    range->older = range->newer = NULL;
}

static void link_range(struct residency *cache, struct resident_range *range)
{
    range->older = cache->newest;
    *(range->older ? &range->older->newer : &cache->oldest) = range;
    cache->newest = range;
    cache->hand = range->is_cold ? NULL : cache->hand;
}

bool residency_is_listed(const struct resident_range *range)
{
    return range->bytes > 0 && range->pins == 0;
}

static void resize(struct residency *cache, struct resident_range *range, uint32_t bytes)
{
    if (bytes > range->bytes)
        replacement_note_arrival(&cache->policy, &range->history, bytes - range->bytes);
    cache->entries = cache->entries - (range->bytes > 0) + (bytes > 0);
    cache->retained_bytes = cache->retained_bytes - range->bytes + bytes;
    range->bytes = bytes;
    CHECK(cache->pinned_bytes <= cache->retained_bytes);
}

void residency_observe(struct residency *cache, struct resident_range *range, uint32_t bytes)
{
    if (range->pins > 0 || bytes == range->bytes)
        return;
    if (bytes == 0) {
        unlink_range(cache, range);
        replacement_note_eviction(&cache->policy, &range->history, range->bytes);
        range->absence = MISS_EVICTED;
    } else if (bytes > range->bytes) {
        if (range->bytes > 0)
            unlink_range(cache, range);
        link_range(cache, range);
    }
    resize(cache, range, bytes);
}

void residency_trim(struct residency *cache, struct resident_range *range, uint32_t left_bytes)
{
    CHECK(residency_is_listed(range) && left_bytes > 0);
    cache->evicted_bytes += sub_u64(range->bytes, left_bytes);
    replacement_note_trim(&cache->policy, &range->history, sub_u64(range->bytes, left_bytes));
    unlink_range(cache, range);
    link_range(cache, range);
    resize(cache, range, left_bytes);
    replacement_note_use(&cache->policy, &range->history);
}

bool residency_pin(struct residency *cache, struct resident_range *range, uint32_t bytes)
{
    const bool hit = range->bytes >= bytes;
    if (hit) {
        cache->hits++;
        cache->avoided_bytes += bytes;
    } else {
        cache->misses++;
        cache->loaded_bytes += bytes - range->bytes;
        cache->last_miss = range->bytes > 0 ? MISS_PARTLY_RESIDENT : range->absence;
    }
    if (range->pins == 0) {
        if (residency_is_listed(range))
            unlink_range(cache, range);
        cache->pinned_bytes += range->bytes;
        /* What two calls wanted, a third probably will. */
        range->is_preferred = range->pinned_before;
        range->pinned_before = true;
    }
    if (!hit) {
        cache->pinned_bytes += bytes - range->bytes;
        resize(cache, range, bytes);
    }
    range->pins++;
    return hit;
}

void residency_unpin(struct residency *cache, struct resident_range *range)
{
    if (range->pins == 0 || --range->pins > 0)
        return;
    CHECK(range->bytes <= cache->pinned_bytes);
    cache->pinned_bytes -= range->bytes;
    replacement_note_use(&cache->policy, &range->history);
    link_range(cache, range);
}

void residency_mark_cold(struct residency *cache, struct resident_range *range, bool is_cold)
{
    cache->hand = is_cold == range->is_cold ? cache->hand : NULL;
    range->is_cold = is_cold;
}

static uint64_t distance_of(const struct residency *cache, const struct resident_range *range)
{
    if (range->is_cold)
        return REPLACEMENT_FARTHEST;
    const uint64_t distance = replacement_distance(&cache->policy, &range->history);
    return range->is_preferred && distance > REPLACEMENT_UNSHELTERED
               ? (distance + REPLACEMENT_UNSHELTERED) / 2
               : distance;
}

/* The newest range is passed over, unless it is not worth caching. */
static bool may_leave(const struct resident_range *range)
{
    return range && (range->newer || range->is_cold);
}

static struct resident_range *move_hand(struct residency *cache)
{
    while (may_leave(cache->hand) && distance_of(cache, cache->hand) < cache->least_distance)
        cache->hand = cache->hand->newer;
    return may_leave(cache->hand) && cache->hand->history.arrival_time <= cache->search_time
               ? cache->hand
               : NULL;
}

bool residency_exceeds(const struct residency *cache, uint64_t bound_bytes)
{
    return cache->retained_bytes - cache->pinned_bytes > bound_bytes;
}

struct resident_range *residency_victim(struct residency *cache, uint64_t bound_bytes)
{
    if (!residency_exceeds(cache, bound_bytes) || cache->oldest == cache->newest)
        return NULL;
    if (move_hand(cache))
        return cache->hand;
    uint64_t most_distance = 0;
    for (const struct resident_range *range = cache->oldest; may_leave(range); range = range->newer)
        most_distance = max_u64(most_distance, distance_of(cache, range));
    cache->least_distance =
        most_distance < REPLACEMENT_UNSHELTERED
            ? most_distance
            : max_u64(sub_u64(most_distance, cache->policy.room_bytes / GRAIN_PART),
                      REPLACEMENT_UNSHELTERED);
    cache->search_time = cache->policy.time;
    cache->hand = cache->oldest;
    return move_hand(cache);
}

void residency_remove(struct residency *cache, struct resident_range *range, enum miss_reason why)
{
    if (range->pins > 0)
        return;
    if (why == MISS_EVICTED && range->bytes > 0) {
        cache->evictions++;
        cache->evicted_bytes += range->bytes;
    }
    if (range->bytes > 0 && why == MISS_FREED) {
        unlink_range(cache, range);
        resize(cache, range, 0);
    }
    residency_observe(cache, range, 0);
    range->absence = why;
    if (why == MISS_FREED) {
        replacement_forget(&cache->policy, &range->history);
        range->pinned_before = range->is_preferred = range->is_cold = false;
    }
}
