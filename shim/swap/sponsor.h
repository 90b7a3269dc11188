/*
 * Starts the helper, and keeps it alive. All but the last two functions are for the watcher, which
 * is the helper's sponsor.
 */
#ifndef SPILLWAY_SWAP_SPONSOR_H
#define SPILLWAY_SWAP_SPONSOR_H

#include "shim/record/record.h"

/* Starts a helper unless one is running. OBSTACLE_NONE once it has proved that it can pause. */
enum pause_obstacle sponsor_keep_helper(void);

void sponsor_after_fork_in_child(void);

/* The program has named a process that may trace it, so we must not name ours in its place. */
void sponsor_note_tracer(void);

/* The program has set a seccomp filter, which might kill it for starting a helper. */
void sponsor_note_filter(void);

#endif
