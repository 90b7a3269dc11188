#include "planner/pools/pools.h"

/* Evicts the pages that a column walk has finished with. False if it has none, or no others. */
static bool trim(struct residency *cache, struct resident_range *range,
                 const struct evictor *evictor)
{
    const struct page_set finished = column_walk_trim(evictor->walk_of(range));
    const uint32_t bytes = (uint32_t)page_set_count(&finished) * evictor->page_bytes;
    if (bytes == 0 || bytes >= range->bytes)
        return false;
    residency_trim(cache, range, range->bytes - bytes);
    evictor->unmap(evictor->owner, range, &finished);
    return true;
}

/* If the next chunk leaves the list while one is being unmapped, the rest can wait. */
static void trim_all_down_to(struct residency *cache, uint64_t bound_bytes,
                             const struct evictor *evictor)
{
    struct resident_range *next = cache->oldest;
    for (uint64_t left = cache->entries;
         left > 0 && next && residency_is_listed(next) && residency_exceeds(cache, bound_bytes);
         left--) {
        struct resident_range *range = next;
        next = next->newer;
        if (!evictor->is_in_band(evictor->owner, range))
            trim(cache, range, evictor);
    }
}

/* A chunk that a walk has only just entered has no direction yet. */
static bool may_be_in_a_walk(const struct residency *cache, struct resident_range *range,
                             const struct evictor *evictor)
{
    return evictor->walk_of(range)->direction != WALK_NONE ||
           (evictor->has_walks && range->bytes < CHUNK_BYTES &&
            replacement_distance(&cache->policy, &range->history) < REPLACEMENT_UNSHELTERED);
}

bool victims_evict(struct residency *cache, uint64_t bound_bytes, const struct evictor *evictor)
{
    bool any = false;
    bool has_trimmed_all = false;
    for (struct resident_range *range; (range = residency_victim(cache, bound_bytes));) {
        any = true;
        if (trim(cache, range, evictor))
            continue;
        if (has_trimmed_all || !may_be_in_a_walk(cache, range, evictor)) {
            evictor->evict(evictor->owner, range);
        } else {
            trim_all_down_to(cache, bound_bytes, evictor);
            has_trimmed_all = true;
        }
    }
    return any;
}
