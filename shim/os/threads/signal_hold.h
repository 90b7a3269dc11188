/*
 * Puts off the program's signal handlers while this thread is part way through work of ours. A
 * handler may fork, allocate or jump away, and must not find our locks taken by the code that it
 * interrupted. Signals that report a fault of this thread still get through. Holds may nest, and
 * leave errno alone.
 */
#ifndef SPILLWAY_OS_SIGNAL_HOLD_H
#define SPILLWAY_OS_SIGNAL_HOLD_H

#include <stdbool.h>

void signal_hold_begin(void);
void signal_hold_end(void);

/*
 * A garbage collector may stop one thread by a signal while that has a lock of libc's, and then
 * wait for the others to take theirs. So a hold has to end before a call that needs such a lock.
 * This ends it, unless it lies within another or the program has no other thread.
 */
bool signal_hold_suspend(void);
void signal_hold_resume(bool is_suspended);

/*
 * libc's fork() waits for such locks while we have all of ours. So it is *open* to the signals that
 * the program handles, if there are any. No other thread may then be in a hold, where it might
 * wait for our locks. This *bars* new holds, which wait with their signals let in, until the fork
 * closes. Once the old ones have ended, it takes a lock that a barred thread may keep taken.
 *
 * For one thread at a time, in a hold. If false, it has no lock, and the fork will not open. That
 * happens only after a long wait, and where no thread has yet sent another a signal that it
 * handles.
 */
bool signal_hold_bar_others(bool (*try_lock)(void));

/*
 * For a fork that copies, whose child must run no handler until it has its copy. This leaves it
 * only the signals that threads have sent each other. False if it will not open.
 */
bool signal_hold_narrow_fork(void);

/*
 * Before one thread sends another a signal. If a fork is shut to it because it is the first of its
 * kind, this waits for that fork. It is safe in a handler.
 */
void signal_hold_before_sending(int signal);

/* Whether a handler would run as soon as the fork opened. */
bool signal_hold_stop_is_pending(void);

/* In a program with threads, no handler can fork or jump from within fork() anyway. */
void signal_hold_open_fork(void);
void signal_hold_close_fork(bool in_child);

/*
 * A collector may protect or discard a pool's pages while the forking thread is stopped. Such a
 * call begins its hold with the first of these, and takes no locks but those of lock.h. If an open
 * fork is overdue, the hold *borrows* them from it. The fork's copy is then void.
 */
void signal_hold_begin_or_borrow(void);
bool signal_hold_borrows(void);
bool signal_hold_fork_has_lent(void);

/* For a collector's other calls at such a time. False if our part of them is to be skipped. */
bool signal_hold_await_fork(void);

/* For a thread that blocks signals by other means. False, and it has not joined, if barred. */
bool signal_holders_join(void);
void signal_holders_exit(void);

#endif
