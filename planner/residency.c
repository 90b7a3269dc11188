#include "planner/residency.h"

#include "planner/check.h"

#include <stddef.h>

static void unlink_range(struct residency *cache, struct resident_range *range)
{
    *(range->older ? &range->older->newer : &cache->oldest) = range->newer;
    *(range->newer ? &range->newer->older : &cache->newest) = range->older;
    range->older = range->newer = NULL;
}

/* As the newest; or, if it is not worth caching, as the oldest. */
static void link_range(struct residency *cache, struct resident_range *range)
{
    range->older = range->hints.uncached ? NULL : cache->newest;
    range->newer = range->hints.uncached ? cache->oldest : NULL;
    *(range->older ? &range->older->newer : &cache->oldest) = range;
    *(range->newer ? &range->newer->older : &cache->newest) = range;
}

static bool is_listed(const struct resident_range *range)
{
    return range->bytes > 0 && range->pins == 0;
}

static void resize(struct residency *cache, struct resident_range *range, uint32_t bytes)
{
    if (range->bytes == 0) {
        const bool is_refault =
            range->absence == MISS_EVICTED &&
            cache->evicted_bytes - range->evicted_at_bytes < cache->refault_distance_bytes;
        ++*(is_refault ? &cache->refaults : &cache->other_arrivals);
    }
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
        range->absence = MISS_EVICTED;
    } else if (bytes > range->bytes) {
        if (range->bytes > 0)
            unlink_range(cache, range);
        link_range(cache, range);
    }
    resize(cache, range, bytes);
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
        if (is_listed(range))
            unlink_range(cache, range);
        cache->pinned_bytes += range->bytes;
        /* What two calls wanted, a third probably will. */
        hints_fold(&range->hints, range->pinned_before ? HINT_PREFERRED : HINT_CLEAR_PREFERRED);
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
    link_range(cache, range);
}

void residency_advise(struct residency *cache, struct resident_range *range, enum hint hint)
{
    const bool moves = hint == HINT_UNCACHED || hint == HINT_CACHED;
    if (hints_fold(&range->hints, hint) && moves && is_listed(range)) {
        unlink_range(cache, range);
        link_range(cache, range);
    }
}

struct resident_range *residency_victim(struct residency *cache, uint64_t bound_bytes)
{
    if (cache->retained_bytes - cache->pinned_bytes <= bound_bytes ||
        cache->oldest == cache->newest)
        return NULL;
    /* A preferred range goes round once more, and loses its preference until it is pinned again. */
    while (cache->oldest->hints.preferred) {
        struct resident_range *spared = cache->oldest;
        hints_fold(&spared->hints, HINT_CLEAR_PREFERRED);
        unlink_range(cache, spared);
        link_range(cache, spared);
    }
    CHECK(is_listed(cache->oldest));
    return cache->oldest;
}

void residency_remove(struct residency *cache, struct resident_range *range, enum miss_reason why)
{
    if (range->pins > 0)
        return;
    if (why == MISS_EVICTED && range->bytes > 0) {
        cache->evictions++;
        range->evicted_at_bytes = cache->evicted_bytes += range->bytes;
    }
    residency_observe(cache, range, 0);
    range->absence = why;
    if (why == MISS_FREED) {
        range->hints = (struct hints){0};
        range->pinned_before = false;
    }
}
