/*
 * Runs work of ours on a stack of our own. A program may call malloc() from a coroutine that has
 * only a few KiB of stack left, and unwinding takes more than that.
 */
#ifndef SPILLWAY_OS_SIDE_STACK_H
#define SPILLWAY_OS_SIDE_STACK_H

#include <signal.h>
#include <stdbool.h>

/*
 * Signals are blocked meanwhile, since a handler may expect to be on its thread's own stack. The
 * mask that the thread had is left in `blocked`, before the work begins. Unwinders pass through to
 * the caller's frames. False, with nothing done, if no stack is to be had.
 */
bool side_stack_run(void (*work)(void *argument), void *argument, sigset_t *blocked);

/* Maps the first stack now, for work that has to run when memory has run out. */
void side_stack_prepare(void);

void side_stack_after_fork_in_child(void);

#endif
