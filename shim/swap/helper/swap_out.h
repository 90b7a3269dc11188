/*
 * Taking pages out of memory, inside a pause. The helper may die after any step, and the program
 * then goes on. So pages are first written, and replaced or discarded only once that is known to
 * have worked.
 */
#ifndef SPILLWAY_SWAP_SWAP_OUT_H
#define SPILLWAY_SWAP_SWAP_OUT_H

#include "shim/swap/helper/survey.h"

/* Once in each new helper. */
void swap_out_prepare(uint64_t unit_bytes);

/* Bars the units that a wrapper is busy with, or that are too sparse to be worth a mapping. */
void swap_out_bar(const struct survey *survey);

struct swap_outcome {
    uint64_t evicted_bytes;
    uint64_t newly_swapped_bytes;
    bool lacked_disk;
};

/* Evicts the victims. Those that could not go are no longer marked as victims on return. */
struct swap_outcome swap_out(const struct survey *survey);

/* Gives `fresh` the mapping's advice, and moves it over part of the mapping. Unmaps it if that
 * fails. */
bool swap_replace(const struct mapping *mapping, uintptr_t fresh, uintptr_t start, uint64_t bytes);

/* Inside a pause. Gives free space back, and tells the wrappers just what is swapped. */
void swap_tidy_up(const struct survey *survey);

/* For what is swapped from now on. */
void swap_out_set_wide_reads(bool is_wide);

#endif
