/* What the files of shim/swap share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_SWAP_INTERNAL_H
#define SPILLWAY_SWAP_INTERNAL_H

#include "shim/swap/swap.h"

/* ---- requests.c ---- */

/* Waits for the helper to make the range anonymous again, if it can pause. Leaves errno alone. */
void swap_restore(const void *start, uint64_t bytes);

/* ---- helper_life.c ---- */
/* Starts the helper, and keeps it alive. Only the supervisor starts or ends one. */

/* Starts a helper unless one is running. OBSTACLE_NONE once it has proved that it can pause. */
enum pause_obstacle helper_ensure(bool for_stillness);

/* After helper_ensure() has returned a lasting obstacle. The helper ends, unless it is kept. */
void helper_end_swap(enum pause_obstacle obstacle, bool keeps_helper);

/* Ends the helper. The next one starts afresh, with the rights that the supervisor has by then. */
void helper_dismiss(void);

void helper_life_after_fork_in_child(void);

/* ---- kill_warning.c ---- */
/* Warns once, when memory that can't leave is about to pass a limit that the kernel enforces. */

/* After the budget is refreshed, on a thread of ours. True if the next look should come soon. */
bool kill_warning_look(enum pause_obstacle obstacle);

/* ---- stillness.c ---- */

/* Whether this thread has begun a stillness. Until it ends, no other request is answered. */
bool stillness_is_ours(void);

/* ---- swap_disks.c ---- */

/* For the supervisor. After the first time, it does nothing while another thread reserves space. */
void swap_disks_refresh(void);

void swap_disks_after_fork_in_child(void);

/* ---- thaw.c ---- */
/* Brings back what a fork has frozen, in a process that has no helper to do it. */

/*
 * Replaces all swapped memory with anonymous copies. False if some is left, as all is if another
 * thread, process or device could write to it meanwhile. Under the re-entry guard.
 */
bool thaw_all(void);

/* ---- turn_taking.c ---- */
/* Watches whether the process thrashes, and tells the helper when it has to wait for its turn. */

/* In each round of the supervisor, after the budget is refreshed. */
void turn_taking_attend(bool can_pause);

void turn_taking_after_fork_in_child(void);

/* ---- uses.c ---- */

void swap_uses_after_fork_in_child(void);

/* ---- supervisor.c ---- */

/* The program is exiting. */
bool supervisor_is_ending(void);

#endif
