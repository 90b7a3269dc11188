/*
 * Guards our slow paths when they run on one of the program's threads. While the guard is active
 * the thread can't be cancelled, and what it allocates goes straight to the heap instead of
 * entering Spillway again. Ending the guard restores errno. Guards may nest.
 */
#ifndef SPILLWAY_OS_REENTRY_GUARD_H
#define SPILLWAY_OS_REENTRY_GUARD_H

#include <stdbool.h>

struct reentry_guard {
    int saved_errno;
    int cancel_state;
    bool nested;
};

struct reentry_guard reentry_guard_begin(void);
void reentry_guard_end(struct reentry_guard guard);
bool reentry_guard_is_active(void);

/* Whether another of the program's threads has one. The caller must have one itself. */
bool reentry_guard_is_active_elsewhere(void);

/* For a thread of ours, which is guarded for all its life. */
void reentry_guard_for_good(void);

void reentry_guard_after_fork_in_child(void);

#endif
