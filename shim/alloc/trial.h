/*
 * Some programs ask for a vast buffer and touch little of it, as GNU sort does. A pool would
 * reserve disk for all of it. So where memory can be swapped, such a block starts on the heap, *on
 * trial*, and takes disk only for what it touches. Once it turns out to be a real array, it gets an
 * overlay (overlay.h), and is spilled like any other.
 */
#ifndef SPILLWAY_ALLOC_TRIAL_H
#define SPILLWAY_ALLOC_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a new block that does not fit is to go on trial. */
bool trial_suits(uint64_t bytes);

/* For a block that the heap has just given, and one that is about to leave it. They take no lock.
 */
void trial_begin(const void *start, uint64_t bytes);
void trial_end(const void *start);

/* The next two are called under the re-entry guard and no lock. */

/* Ends the trial of each block of which a good part may have been swapped. */
void trials_review(void);

/* Ends the trial of the block that holds a call's operand, if that operand can't be resident. */
void trial_note_operand(const void *start, uint64_t bytes);

#endif
