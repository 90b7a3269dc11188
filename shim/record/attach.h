/* Moves the record from anonymous memory into its file, if it is to have one. */
#ifndef SPILLWAY_RECORD_ATTACH_H
#define SPILLWAY_RECORD_ATTACH_H

#include <stdbool.h>

/*
 * When a process begins. A record that only `spillway run` wants is deferred, so that the job's
 * shells and small tools get neither a file nor a second thread.
 */
void attach_file_at_start(bool forked);

/* Before the first site or ring: attaches the file if that was deferred. Never under a lock. */
void attach_file_if_due(void);

/* A child must not inherit a file that is half made. These bracket the store's lock. */
void attach_before_fork(void);
void attach_after_fork(bool in_child);

#endif
