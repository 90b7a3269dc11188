/*
 * Stopping a thread wakes it from its system call. The kernel restarts most calls, but some fail
 * with EINTR, and a transfer that has begun returns short. We call those *interrupted*, and the
 * program must never see one.
 *
 * Any call that failed with EINTR is restarted, except close(). If it has a timeout, or has done
 * part of its work (listed_calls.h), the thread is sent through a routine of ours, which finishes
 * the call and returns where it would have. Either way takes one change of registers, and no helper
 * afterwards.
 */
#ifndef SPILLWAY_PAUSE_RESTART_H
#define SPILLWAY_PAUSE_RESTART_H

#include <stdbool.h>
#include <sys/types.h>

/* False on a processor for which the routine has not been written. */
bool restart_is_supported(void);

/* For a thread that the caller traces, and that has just stopped. False if ptrace refuses. */
bool restart_arrange(pid_t tid);

#endif
