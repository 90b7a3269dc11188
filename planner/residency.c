#include "planner/residency.h"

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
    range->older = range->advice.uncached ? NULL : cache->newest;
    range->newer = range->advice.uncached ? cache->oldest : NULL;
    *(range->older ? &range->older->newer : &cache->oldest) = range;
    *(range->newer ? &range->newer->older : &cache->newest) = range;
}

static bool is_listed(const struct resident_range *range)
{
    return range->bytes > 0 && range->holds == 0;
}

static void resize(struct residency *cache, struct resident_range *range, uint32_t bytes)
{
    if (range->bytes == 0) {
        const bool regretted = range->absence == MISS_EVICTED &&
                               cache->evicted_bytes - range->evicted_at_bytes < cache->regret_bytes;
        ++*(regretted ? &cache->regretted_arrivals : &cache->other_arrivals);
    }
    cache->entries = cache->entries - (range->bytes > 0) + (bytes > 0);
    cache->retained_bytes = cache->retained_bytes - range->bytes + bytes;
    range->bytes = bytes;
}

void residency_observe(struct residency *cache, struct resident_range *range, uint32_t bytes)
{
    if (range->holds > 0 || bytes == range->bytes)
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

bool residency_hold(struct residency *cache, struct resident_range *range, uint32_t bytes)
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
    if (range->holds == 0) {
        if (is_listed(range))
            unlink_range(cache, range);
        cache->held_bytes += range->bytes;
        /* What two calls wanted, a third probably will. */
        advice_fold(&range->advice, range->held_before ? HINT_PREFERRED : HINT_CLEAR_PREFERRED);
        range->held_before = true;
    }
    if (!hit) {
        cache->held_bytes += bytes - range->bytes;
        resize(cache, range, bytes);
    }
    range->holds++;
    return hit;
}

void residency_release(struct residency *cache, struct resident_range *range)
{
    if (range->holds == 0 || --range->holds > 0)
        return;
    cache->held_bytes -= range->bytes;
    link_range(cache, range);
}

void residency_advise(struct residency *cache, struct resident_range *range, enum hint hint)
{
    const bool moves = hint == HINT_UNCACHED || hint == HINT_CACHED;
    if (advice_fold(&range->advice, hint) && moves && is_listed(range)) {
        unlink_range(cache, range);
        link_range(cache, range);
    }
}

struct resident_range *residency_victim(struct residency *cache, uint64_t bound_bytes)
{
    if (cache->retained_bytes - cache->held_bytes <= bound_bytes || cache->oldest == cache->newest)
        return NULL;
    /* A preferred range goes round once more, and loses its preference until it is held again. */
    while (cache->oldest->advice.preferred) {
        struct resident_range *spared = cache->oldest;
        advice_fold(&spared->advice, HINT_CLEAR_PREFERRED);
        unlink_range(cache, spared);
        link_range(cache, spared);
    }
    return cache->oldest;
}

void residency_remove(struct residency *cache, struct resident_range *range, enum miss_reason why)
{
    if (range->holds > 0)
        return;
    if (why == MISS_EVICTED && range->bytes > 0) {
        cache->evictions++;
        range->evicted_at_bytes = cache->evicted_bytes += range->bytes;
    }
    residency_observe(cache, range, 0);
    range->absence = why;
    if (why == MISS_FREED) {
        range->advice = (struct advice){0};
        range->held_before = false;
    }
}
