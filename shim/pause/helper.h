/*
 * A thread can't trace its own process, so pauses are made by the *helper*: a second process that
 * shares our address space. It has its own descriptors, and the program's wait() does not see it.
 *
 * A stopped thread may hold any lock, and the helper has no thread-local variables of its own. So
 * what runs there takes no lock, allocates only with helper_list, and makes only RAW() calls.
 */
#ifndef SPILLWAY_PAUSE_HELPER_H
#define SPILLWAY_PAUSE_HELPER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define HELPER_NAME "spillway-pause"

/*
 * Has a new helper call `run`. The caller is a thread of ours that blocks every signal, and the
 * helper dies with it. 0 or an errno value.
 */
int helper_start(void (*run)(void));

/* 0 if there is none. Collects one that has died, and continues one that was sent SIGSTOP. */
pid_t helper_pid(void);

/* Whether a child that a wait has just reported is the helper. */
bool helper_is(pid_t child);

/* These two are for any thread, and a signal handler. The first ends a helper_sleep(). */
void helper_wake(void);
void helper_stop(void);

void helper_after_fork_in_child(void);

/* Whether this code is running in the helper. It makes no system call. */
bool helper_is_caller(void);

/* The rest is for the helper itself. */

/*
 * A thread that was asked to stop would see its call interrupted, if the helper went before
 * arranging its restart. So helper_stop() waits between these two. The first is false if it is
 * waiting already.
 */
bool helper_put_off_stop(void);
void helper_allow_stop(void);

pid_t helper_program(void);

/* The thread that started it. */
pid_t helper_parent(void);

/* Also ends when a traced thread stops. If the program has ended, so does the helper. */
void helper_sleep(uint64_t most_ns);

#endif
