/*
 * The watcher is a thread that does little until RSS nears the limit. It then starts the helper,
 * and keeps the helper's budget fresh. None of these may be called under a lock.
 */
#ifndef SPILLWAY_SWAP_WATCHER_H
#define SPILLWAY_SWAP_WATCHER_H

#include <stdbool.h>
#include <stdint.h>

/* Before main. It starts the thread only if an option or a cgroup sets a limit. */
void watcher_start(void);

/* A thread of the program's has taken memory that the budget was not asked about. */
void watcher_note_growth(uint64_t bytes);

/* With no limit but the machine's, the thread starts once the heap has been granted this much. */
void watcher_note_heap(uint64_t granted_bytes);

/* Has the helper started now. True if it was not running before, and has proved that it can pause.
 */
bool watcher_engage(void);

/* Has the helper started too, but reports no obstacle. True if it is running. */
bool watcher_has_helper(void);

/*
 * Has a helper started for stillness (shim/swap/stillness.h), even where an obstacle rules out the
 * swap. It then stays.
 */
void watcher_keep_helper(void);

struct watcher_hooks {
    void (*in_each_round)(void);  /* while memory can be swapped; or NULL */
    void (*on_end_of_swap)(void); /* once, when an obstacle ends a swap that was possible */
};

/* Before main. The thread calls them under the re-entry guard and no lock. */
void watcher_set_hooks(struct watcher_hooks hooks);

/* Calls `on_end_of_swap` now, from a thread of the program's that is about to cause such an
 * obstacle. */
void watcher_prepare_end_of_swap(void);

/* Has the thread look at once. This one is for the helper too. */
void watcher_wake(void);

/* At exit: ends the helper, and gives the record its last figures. */
void watcher_finish(void);

/* The second starts the child's own thread. */
void watcher_after_fork_in_child(void);
void watcher_resume_after_fork(void);

#endif
