/* Keeps the band of a strided walk in memory, as planner/pools/band.h describes. All of it is
 * advice. */
#ifndef SPILLWAY_PAGER_STRIDED_WALK_H
#define SPILLWAY_PAGER_STRIDED_WALK_H

#include "planner/pools/band.h"
#include "planner/pools/eviction_policy.h"
#include "shim/spill/pool.h"

/* The thread is about to copy these entries. Under the re-entry guard, and no lock. */
void strided_walk_expect(const struct strided_entries *entries);

/* The next two are called under the pager's lock. */

/* Whether the chunk is part of a walk that is going on, so that its pages need no judging. */
bool strided_walk_covers(const struct chunk *chunk, uint64_t now_ns);

/*
 * The bytes to evict down to during a walk, after which its band would be the last to go. It is
 * `usual_bytes` if none is going on.
 */
uint64_t strided_walk_bound_bytes(uint64_t usual_bytes, const struct round_observation *seen);

#endif
