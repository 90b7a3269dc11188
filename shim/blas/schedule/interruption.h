/*
 * Lets the program's signal handlers do anything during a planned call: jump or throw out of it,
 * end the thread or the process, or fork.
 *
 * Our own code runs with signals held. They are let in, with the program's own mask, at *openings*:
 * while the library computes, and while we wait. That is nearly all of the time. So a handler is
 * not put off, a signal still goes to the thread that it would have gone to, and threads that the
 * library starts inherit the right mask. At an opening the call holds no lock, and all that it does
 * hold can be reached from its owner, whose hooks give it back.
 */
#ifndef SPILLWAY_BLAS_SCHEDULE_INTERRUPTION_H
#define SPILLWAY_BLAS_SCHEDULE_INTERRUPTION_H

#include <stdbool.h>
#include <stdint.h>

/* Each gets the owner, and runs under the re-entry guard with signals held. */
struct interruption_hooks {
    void (*run)(void *owner);
    /* `run` will never go on. If it was in the library, that one's other threads may. */
    void (*abandon)(void *owner, bool was_in_library);
    /* Around a fork that this thread makes at an opening. Parent and child may both go on. */
    void (*before_fork)(void *owner);
    void (*after_fork)(void *owner, bool in_child);
};

/* Calls `run`. The owner must be in the caller's frame, since deeper ones are lost in a jump. */
void interruptible_run(const struct interruption_hooks *hooks, void *owner);

enum opening { OPENING_NONE, OPENING_FOR_US, OPENING_FOR_LIBRARY };

/* They don't nest. Outside `run` they do nothing. */
void opening_begin(enum opening kind);
void opening_end(void);

/* Inside `run`, these enclose code that counts as the program's own, and whose memory may spill. */
void call_guard_lift(void);
void call_guard_restore(void);

/*
 * Makes exit() abandon the call before the program's exit handlers can free its operands. glibc
 * keeps 32 bytes for each call that asks, so only those that start transfers do.
 */
void interruption_watch_exit(void);

/* Whether this thread may be inside a call. */
bool interruption_is_possible(void);

/* Before a jump that runs no cleanup handlers. Abandons the calls whose frames it gives up. */
void interruption_before_jump(uintptr_t stack_pointer);

/* Both are called under the re-entry guard, with signals held and no lock. */
void interruptions_before_fork(void);
void interruptions_after_fork(bool in_child);

#endif
