/*
 * The supervisor is a thread that does little until RSS nears the limit. It then starts the helper,
 * and keeps the helper's budget fresh. None of these may be called under a lock.
 */
#ifndef SPILLWAY_SWAP_SUPERVISOR_H
#define SPILLWAY_SWAP_SUPERVISOR_H

#include <stdbool.h>
#include <stdint.h>

/* Before main. It starts the thread only if an option or a cgroup sets a limit. */
void supervisor_start(void);

/* A thread of the program's has taken memory that the budget was not asked about. */
void supervisor_note_growth(uint64_t bytes);

/* With no limit but the machine's, the thread starts once the heap has been granted this much. */
void supervisor_note_heap(uint64_t granted_bytes);

/* Has the helper started now. True if it was not running before, and has proved that it can pause.
 */
bool supervisor_engage(void);

/* Has the helper started too, but reports no obstacle. True if it is running. */
bool supervisor_has_helper(void);

/*
 * Has a helper started for stillness (shim/swap/stillness.h), even where an obstacle rules out the
 * swap. It then stays.
 */
void supervisor_keep_helper(void);

struct supervisor_hooks {
    void (*in_each_round)(void);  /* while memory can be swapped; or NULL */
    void (*on_end_of_swap)(void); /* once, when an obstacle ends a swap that was possible */
};

/* Before main. The thread calls them under the re-entry guard and no lock. */
void supervisor_set_hooks(struct supervisor_hooks hooks);

/* Calls `on_end_of_swap` now, from a thread of the program's that is about to cause such an
 * obstacle. */
void supervisor_prepare_end_of_swap(void);

/* Has the thread look at once. This one is for the helper too. */
void supervisor_wake(void);

/* At exit: ends the helper, and gives the record its last figures. */
void supervisor_finish(void);

/* The second starts the child's own thread. */
void supervisor_after_fork_in_child(void);
void supervisor_resume_after_fork(void);

#endif
