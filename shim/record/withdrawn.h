/* The record of a process from which we withdraw (shim/entry/withdrawal.h). */
#ifndef SPILLWAY_RECORD_WITHDRAWN_H
#define SPILLWAY_RECORD_WITHDRAWN_H

/* Finishes the record, and writes or hands over its summary, while that can still be done. */
void record_withdraw(void);

/* After the withdrawal, with no system call. */
void record_exit_after_withdrawal(int exit_status);
void record_after_withdrawn_fork_in_child(void);

#endif
