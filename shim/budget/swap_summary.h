/*
 * While memory can be swapped, a process holds for good only its *fixed* memory: its libraries,
 * and whatever else can't be swapped. The helper tells the budget how much that is, and the budget
 * tells the helper its capacity. Nothing here takes a lock.
 */
#ifndef SPILLWAY_BUDGET_SWAP_SUMMARY_H
#define SPILLWAY_BUDGET_SWAP_SUMMARY_H

#include "planner/paging/swap_bounds.h"

struct swap_summary {
    bool can_swap;
    uint64_t fixed_anonymous_bytes; /* without workspace */
    uint64_t fixed_file_bytes;
    uint64_t swapped_bytes;
    uint64_t library_bytes; /* of the fixed files, what can be unmapped */
};

struct swap_summary swap_summary(void);
void swap_summary_set(const struct swap_summary *summary);

/* From the last reading. */
struct capacity budget_capacity(void);
void budget_capacity_set(struct capacity capacity);

/* A reading that a pause has cut in two is taken again. */
void budget_note_pause(void);
uint64_t budget_pause_count(void);

#endif
