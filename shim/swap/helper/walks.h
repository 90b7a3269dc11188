/*
 * Reads ahead of a program that walks many columns of swapped memory at once, where that is read by
 * page. planner/paging/column_walk.h chooses the pages, as it does for the pools.
 */
#ifndef SPILLWAY_SWAP_WALKS_H
#define SPILLWAY_SWAP_WALKS_H

#include "shim/swap/helper/survey.h"

/* Once in each new helper. */
void walks_prepare(void);

/* After a survey, lists the chunks that may be walked. Reading ahead may take `room_bytes`. */
void walks_list(const struct survey *survey, uint64_t room_bytes);

/* Looks at a few of them, and starts their reads. Returns how long the next look can wait. */
uint64_t walks_follow(void);

/* Whether a walk is going on in any part of the mapping. */
bool walks_cross(const struct mapping *mapping);

#endif
