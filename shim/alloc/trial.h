/*
 * Some programs ask for a vast buffer and touch little of it, as GNU sort does. A pool would
 * reserve disk for all of it. So where memory can be swapped, such a block starts on the heap, *on
 * trial*, and takes disk only for what it touches. Once it turns out to be a real array, it is
 * *converted*: it gets an overlay (overlay.h), and is spilled like any other.
 */
#ifndef SPILLWAY_ALLOC_TRIAL_H
#define SPILLWAY_ALLOC_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a new block that does not fit is to go on trial. */
bool trial_suits(uint64_t bytes);

/* For a block that the heap has just given. */
void trial_begin(const void *start, uint64_t bytes);

/*
 * No block that the range touches will be converted from now on. Whoever is about to treat memory
 * according to whether it is spilled calls this before asking, so that the answer stays true. It
 * takes no lock.
 */
void trials_end_in(const void *start, uint64_t bytes);

/* The next two are called under the re-entry guard and no lock. */

/* Converts each block of which a good part may have been swapped, or all if swapping falls short.
 */
void trials_review(void);

/* One call is about to use these bytes. Their block is converted if they can't be resident. */
void trial_note_use(const void *start, uint64_t bytes);

#endif
