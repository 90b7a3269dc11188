/* How processes begin and end. */
#ifndef SPILLWAY_ENTRY_PROCESS_H
#define SPILLWAY_ENTRY_PROCESS_H

#include "shim/fork/fork.h"

/* These are fork_with() and fork_prepare_unattended(), for when we may have withdrawn. */
pid_t process_fork(const struct fork_way *way);
bool process_prepare_unattended_fork(void);

/*
 * For a child that can't set itself up. We withdraw from it, so that it leaves its parent's record
 * and files alone. `call` returns as fork() does, or else its child calls the second of these.
 */
pid_t process_fork_unattended(pid_t (*call)(void *argument), void *argument);
void process_withdraw_in_child(void);

/* Our last work in a process that exits. */
void process_finish(int exit_status);

#endif
