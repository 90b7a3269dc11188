/* Stopping the program's threads with ptrace, and letting them go. All of it runs in the helper. */
#ifndef SPILLWAY_PAUSE_PAUSE_H
#define SPILLWAY_PAUSE_PAUSE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum pause_scope {
    PAUSE_EVERY_THREAD,
    PAUSE_PROGRAM_THREADS, /* ours go on, so that they can catch up */
    PAUSE_PARENT           /* proves that a pause would work, and the program notices nothing */
};

enum pause_result {
    PAUSE_HOLDS,
    PAUSE_TIMED_OUT, /* a thread is in vfork(), say, or waits for a disk */
    PAUSE_REFUSED    /* by a debugger, seccomp, Yama or a change of user */
};

/* Once in each new helper. False if /proc does not show the program. */
bool pause_prepare(void);

/* Whatever the result, pause_end() has to follow. */
enum pause_result pause_begin(enum pause_scope scope, uint64_t most_ns);

/*
 * For CHECKs: whether the caller is the helper, in a pause that holds at least these threads.
 * PAUSE_EVERY_THREAD asks whether every thread is stopped now.
 */
bool pause_holds(enum pause_scope scope);

/* Lets our own threads go, and keeps the program's. */
void pause_end_for_ours(void);

/* Lets one thread go, and keeps the rest. */
void pause_end_for(pid_t tid);

/*
 * A thread that has not stopped yet can't be let go until it does. False if there is such a thread:
 * this must then be called again whenever helper_sleep() returns. If the helper has seized a task
 * that it can't detach, it exits here, which lets the task go.
 */
bool pause_end(void);

#endif
