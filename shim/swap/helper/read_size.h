/* Tells the kernel how much to read at a touch of swapped memory: see planner/swap/swap_reads.h. */
#ifndef SPILLWAY_SWAP_READ_SIZE_H
#define SPILLWAY_SWAP_READ_SIZE_H

#include "shim/swap/helper/survey.h"

/* Once in each new helper. */
void read_size_prepare(void);

/* A survey has found that the program has had the use of this much that was read back. */
void read_size_note_use(uint64_t bytes);

/* Whether so much has been read since the last choice that a pause for another is worth while. */
bool read_size_is_stale(const struct survey *survey, uint64_t capacity_bytes);

/* Inside a pause, after its survey. */
void read_size_choose(const struct survey *survey, uint64_t unit_bytes, uint64_t capacity_bytes);

/* After a survey, before memory is brought back or the swap ends. Nothing then reads by page. */
void read_size_reset(const struct survey *survey);

#endif
