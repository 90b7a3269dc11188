/*
 * Starts the helper, and keeps it alive. All but the last two functions are for the watcher, which
 * is the helper's sponsor.
 */
#ifndef SPILLWAY_SWAP_SPONSOR_H
#define SPILLWAY_SWAP_SPONSOR_H

#include "shim/record/record.h"

/* Starts a helper unless one is running. OBSTACLE_NONE once it has proved that it can pause. */
enum pause_obstacle sponsor_keep_helper(bool for_stillness);

/* After the first has returned a lasting obstacle. The helper ends, unless it is to be kept. */
void sponsor_end_swap(enum pause_obstacle obstacle, bool keeps_helper);

/* Ends the helper. The next one starts afresh, with the rights that its sponsor has by then. */
void sponsor_dismiss_helper(void);

void sponsor_after_fork_in_child(void);

/* The program has named a process that may trace it, so we must not name ours in its place. */
void sponsor_note_tracer(void);

#endif
