/*
 * Where a program's pauses come from, by the variable PAUSES. With "library", Spillway is preloaded
 * and pauses to swap. With "constant", pauser.c drives shim/pause itself every few milliseconds,
 * also where the library would give up, as it does with asynchronous I/O. Otherwise there are none.
 */
#ifndef SPILLWAY_TESTS_PAUSER_H
#define SPILLWAY_TESTS_PAUSER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* The helper dies with the calling thread. */
void pauser_start(void);
bool pauser_is_running(void);

struct pauser {
    atomic_long pauses;      /* that held every thread */
    atomic_long hold_ms;     /* how long each lasts */
    _Atomic pid_t stranger;  /* is listed as if it were one of the program's threads */
    atomic_bool fails_check; /* in the next pause */
};

extern struct pauser pauser;

#endif
