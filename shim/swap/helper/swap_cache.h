/*
 * Pages of the swap files that are in the page cache and that nobody maps. RSS does not show them.
 * They come from reading ahead, from evicting a clean page, and from writing to one, which leaves
 * the original behind. planner/swap/swap_policy.h chooses which stay, and all of it is only advice.
 */
#ifndef SPILLWAY_SWAP_SWAP_CACHE_H
#define SPILLWAY_SWAP_SWAP_CACHE_H

#include "shim/swap/helper/survey.h"

/* Once in each new helper. */
void swap_cache_prepare(void);

/* What the program has read from any disk, or UNBOUNDED. */
uint64_t disk_read_bytes(void);

/* After a survey, sets `cached_bytes` in the units that may have any. */
void swap_cache_measure(const struct survey *survey);

/* Starts to drop what the policy has chosen. `file_bytes` is the part of RSS that is from files. */
void swap_cache_drop_chosen(const struct survey *survey, uint64_t file_bytes);

/* The same between surveys, when nobody knows where it lies: all goes but what the policy kept. */
void swap_cache_drop_unknown(const struct survey *survey, uint64_t file_bytes);

/* Goes on dropping for a moment, since the helper can't poll meanwhile. True if more is left. */
bool swap_cache_drop_some(void);

/* How much there may be by now: what was kept, and what has been read since and not mapped. */
uint64_t swap_cache_estimate_bytes(uint64_t file_bytes);

/* Whether there may be over `most_bytes`, of which `least_new_bytes` have come since the last drop.
 */
bool swap_cache_may_exceed(uint64_t most_bytes, uint64_t least_new_bytes, uint64_t file_bytes);

#endif
