/* fork(), with a copy of spilled memory for the child and none of our locks left taken. */
#ifndef SPILLWAY_FORK_FORK_H
#define SPILLWAY_FORK_FORK_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * For pthread_atfork(), which must hear of these before anyone else's: the others may allocate,
 * and write to spilled memory. They also cover daemon() and forkpty(), which skip fork_with().
 */
void fork_prepare(void);
void fork_in_parent(void);
void fork_in_child(void);

/* Starts our threads in a child, once everyone's handlers have run. */
void fork_resume(void);

/*
 * True, with a message and ENOMEM, if this thread's stack is spilled. Then no child may be born at
 * all: both processes would run on that one stack until the child had mapped its copy.
 */
bool fork_is_unsafe(void);

/* Calls the real fork(), or fails with ENOMEM if spilled memory can't be copied. */
pid_t fork_with(pid_t (*real_fork)(void));

#endif
