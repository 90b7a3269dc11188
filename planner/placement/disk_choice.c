#include "planner/placement/placement.h"

static bool is_better(const struct disk_offer *offer, const struct disk_offer *best)
{
    if (offer->bytes_per_second != best->bytes_per_second)
        return offer->bytes_per_second > best->bytes_per_second;
    return offer->capacity_bytes > best->capacity_bytes;
}

bool disk_offer_choose(const struct disk_offer *offers, size_t count, uint64_t request_bytes,
                       size_t *chosen)
{
    const struct disk_offer *first = NULL;
    const struct disk_offer *best = NULL;
    bool all_measured = true;
    for (size_t i = 0; i < count; i++) {
        const struct disk_offer *offer = &offers[i];
        if (!offer->is_usable || offer->room_bytes < request_bytes)
            continue;
        all_measured = all_measured && offer->bytes_per_second != 0;
        if (!first)
            first = offer;
        if (!best || is_better(offer, best))
            best = offer;
    }
    if (!first)
        return false;
    *chosen = (size_t)((all_measured ? best : first) - offers);
    return true;
}
