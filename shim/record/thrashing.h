/* Notices that the job is thrashing, finds the code that waits, and says so once. */
#ifndef SPILLWAY_RECORD_THRASHING_H
#define SPILLWAY_RECORD_THRASHING_H

void thrashing_after_fork_in_child(void);

#endif
