/*
 * Stopping a thread wakes it from its system call. The kernel restarts most calls, but some fail
 * with EINTR, and a transfer that has begun returns short. We call those *cut*, and the program
 * must never see one.
 *
 * Any call that failed with EINTR is restarted, except close(). If it has a timeout, or has done
 * part of its work (listed_calls.h), the thread is sent through a routine of ours, which finishes
 * the call and returns where it would have. Either way takes one change of registers, and no helper
 * afterwards.
 */
#ifndef SPILLWAY_PAUSE_CUT_CALLS_H
#define SPILLWAY_PAUSE_CUT_CALLS_H

#include <stdbool.h>
#include <sys/types.h>

/* False on a processor for which the routine has not been written. */
bool cut_calls_can_be_mended(void);

/* For a thread that the caller traces, and that has just stopped. False if ptrace refuses. */
bool cut_call_mend(pid_t tid);

#endif
