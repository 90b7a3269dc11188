/* Making swapped memory anonymous again. All but the first of these run inside a pause. */
#ifndef SPILLWAY_SWAP_SWAP_IN_H
#define SPILLWAY_SWAP_SWAP_IN_H

#include "shim/swap/helper/survey.h"

/* Memory comes back in steps, since both copies of a step are resident for a moment. */
#define SWAP_IN_STEP_BYTES (8 * MIB)

/* An anonymous copy of a range that has this protection, at a new address; or 0. */
uintptr_t swap_in_copy(uintptr_t start, uint64_t bytes, int protection);

/*
 * Makes what is swapped of the range anonymous again, but for pages that something which the pause
 * does not stop may write to.
 */
void swap_in(const struct survey *survey, uintptr_t start, uintptr_t end);

/*
 * The same for all, after which the survey is taken anew. Pages that have to stay where they are
 * get copies in memory, and their part of the file is cleared. False unless every page would now
 * read as zeroes after a discard.
 */
bool swap_in_all(struct survey *survey);

#endif
