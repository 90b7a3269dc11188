/* Keeps RSS and the swap files' unmapped cache (swap_cache.h) together near the capacity. */
#ifndef SPILLWAY_SWAP_CACHE_ROOM_H
#define SPILLWAY_SWAP_CACHE_ROOM_H

#include "shim/swap/helper/meter.h"

/* Once in each new helper. The meter's survey is the one that all of these act on. */
void cache_room_prepare(const struct meter *meter, const struct replacement *policy);

/* After each survey, once the policy has observed it. */
void cache_room_note_survey(void);

/* After an eviction. `order` and `count` are from swap_policy_choose(), and stay until it is
 * tended. */
void cache_room_note_eviction(const struct keyed *order, size_t count);

/*
 * Cache that is needed can't just be dropped, so what it takes beyond its own room counts as if it
 * were in RSS. The first goes by the last survey, and the second by what has been read since too.
 */
uint64_t cache_room_excess_bytes(const struct bounds *bounds);
uint64_t cache_room_excess_now_bytes(const struct bounds *bounds);

/* Until then the second is 0, since a pause for it has found nothing to evict. */
void cache_room_rest_until(uint64_t time_ns);

/* Outside a pause: drops cache and reads ahead, for a moment. Returns how long the rest can wait.
 */
uint64_t cache_room_tend(const struct bounds *bounds);

#endif
