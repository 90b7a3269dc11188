/*
 * A file that one of our threads opens would take, for a moment, the descriptor that the program
 * expects from its next open(), or is about to dup2() over. So they open files aside: on a thread
 * that has a table of descriptors to itself.
 */
#ifndef SPILLWAY_SYSTEM_ASIDE_H
#define SPILLWAY_SYSTEM_ASIDE_H

#include <stdbool.h>

/*
 * Runs `work`, and waits for it. It must use no descriptor that it did not open, take no lock and
 * print nothing. On a thread of the program's, it is simply called.
 */
void aside_run(void (*work)(void *argument), void *argument);

/* Whether this is one of our threads, which must not open files itself. */
bool aside_is_needed(void);

/* For thread.c. The thread aside lives for as long as it has users. */
void aside_add_user(void);
void aside_serve_this_thread(void);
void aside_remove_user(void);
void aside_after_fork_in_child(void);

#endif
