#include "planner/residency.h"

#include "planner/bytes.h"
#include "planner/check.h"

#include <stddef.h>

static void unlink_range(struct residency *cache, struct resident_range *range)
{
    struct range_list *list = range->is_kept ? &cache->kept : &cache->passing;
    *(range->older ? &range->older->newer : &list->oldest) = range->newer;
    *(range->newer ? &range->newer->older : &list->newest) = range->older;
    range->older = range->newer = NULL;
    cache->kept_bytes -= range->is_kept ? range->bytes : 0;
    range->is_kept = false;
}

static void insert(struct range_list *list, struct resident_range *range, bool as_oldest)
{
    range->older = as_oldest ? NULL : list->newest;
    range->newer = as_oldest ? list->oldest : NULL;
    *(range->older ? &range->older->newer : &list->oldest) = range;
    *(range->newer ? &range->newer->older : &list->newest) = range;
}

/* As the newest; or, if it is not worth caching, as the oldest. */
static void link_range(struct residency *cache, struct resident_range *range)
{
    insert(&cache->passing, range, range->hints.uncached);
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
    if (range->is_kept)
        cache->kept_bytes = cache->kept_bytes - range->bytes + bytes;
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
    } else if (bytes > range->bytes && !range->is_kept) {
        if (range->bytes > 0)
            unlink_range(cache, range);
        link_range(cache, range);
    }
    resize(cache, range, bytes);
}

void residency_trim(struct residency *cache, struct resident_range *range, uint32_t left_bytes)
{
    CHECK(is_listed(range) && left_bytes > 0);
    cache->evicted_bytes += sub_u64(range->bytes, left_bytes);
    unlink_range(cache, range);
    link_range(cache, range);
    resize(cache, range, left_bytes);
}

void residency_keep(struct residency *cache, struct resident_range *range)
{
    CHECK(is_listed(range));
    unlink_range(cache, range);
    insert(&cache->kept, range, false);
    range->is_kept = true;
    cache->kept_bytes += range->bytes;
}

void residency_release(struct residency *cache, struct resident_range *range)
{
    CHECK(is_listed(range));
    unlink_range(cache, range);
    insert(&cache->passing, range, true);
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
        /* Kept ranges give way to operands, which later calls are likely to share. */
        if (cache->kept.newest)
            residency_release(cache, cache->kept.newest);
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
    const struct range_list *passing = &cache->passing;
    if (cache->retained_bytes - cache->pinned_bytes <= bound_bytes)
        return NULL;
    if (passing->oldest == passing->newest && cache->kept.newest)
        residency_release(cache, cache->kept.newest);
    if (passing->oldest == passing->newest)
        return NULL;
    /* A preferred range goes round once more, and loses its preference until it is pinned again. */
    while (passing->oldest->hints.preferred) {
        struct resident_range *spared = passing->oldest;
        hints_fold(&spared->hints, HINT_CLEAR_PREFERRED);
        unlink_range(cache, spared);
        link_range(cache, spared);
    }
    CHECK(is_listed(passing->oldest));
    return passing->oldest;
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
