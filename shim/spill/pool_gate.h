/*
 * A pool's pages are discarded, and its file is written, with no lock held. That would destroy data
 * once fork() has frozen the pool. So whoever acts on a pool without disks_lock() first passes this
 * *gate*, and only then looks the pool up. fork() closes the gate, and waits for all to leave.
 */
#ifndef SPILLWAY_SPILL_POOL_GATE_H
#define SPILLWAY_SPILL_POOL_GATE_H

#include <stdbool.h>

enum pool_visit {
    VISIT_BRIEF,
    VISIT_FOR_CALL /* too long for fork() to wait for */
};

/* Visits may nest. A thread's outermost one begins under no lock. A brief one holds signals. */
void pool_gate_enter(enum pool_visit visit);
void pool_gate_exit(enum pool_visit visit);

/* False, with nothing changed, if a visit goes on or another thread has closed it. */
bool pool_gate_close(enum pool_visit longest_awaited);
void pool_gate_open(void);

/* Whether this thread is within the gate, or has closed it. For use in CHECK(). */
bool pool_gate_is_ours(void);

void pool_gate_after_fork_in_child(void);

#endif
