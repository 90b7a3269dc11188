/* Gives each thread a ring. */
#ifndef SPILLWAY_RECORD_RINGS_H
#define SPILLWAY_RECORD_RINGS_H

#include "shim/record/format/layout.h"

/* A plain pointer with no destructor, so that it still works while the thread's own run. */
extern _Thread_local struct stored_ring *own_ring;

/* The calling thread's ring, emptied if there has been a clear. NULL if it can't have one. */
struct stored_ring *ring_prepare(void);

void rings_after_fork_in_child(void);

#endif
