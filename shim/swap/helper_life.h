/*
 * Starts the helper, and keeps it alive. All but the last two functions are for the supervisor.
 */
#ifndef SPILLWAY_SWAP_HELPER_LIFE_H
#define SPILLWAY_SWAP_HELPER_LIFE_H

#include "shim/record/record.h"

/* Starts a helper unless one is running. OBSTACLE_NONE once it has proved that it can pause. */
enum pause_obstacle helper_ensure(bool for_stillness);

/* After the first has returned a lasting obstacle. The helper ends, unless it is to be kept. */
void helper_end_swap(enum pause_obstacle obstacle, bool keeps_helper);

/* Ends the helper. The next one starts afresh, with the rights that the supervisor has by then. */
void helper_dismiss(void);

void helper_life_after_fork_in_child(void);

/* The program has named a process that may trace it, so we must not name ours in its place. */
void helper_note_other_tracer(void);

#endif
