/*
 * Once a process has a second thread, glibc's fork() takes the allocator's locks. Our threads count
 * too. So a program with one thread of its own would hang if a signal handler forked in the middle
 * of malloc(). Such a fork goes by _Fork(), and we run the handlers of pthread_atfork() ourselves.
 */
#ifndef SPILLWAY_FORK_OTHER_HANDLERS_H
#define SPILLWAY_FORK_OTHER_HANDLERS_H

#include <stdbool.h>

typedef void fork_handler(void);

enum fork_moment { FORK_PREPARING, FORK_IN_PARENT, FORK_IN_CHILD, FORK_MOMENTS };

/* As __register_atfork() is given them. `module` is an address in the library that they leave with.
 */
void other_handlers_add(fork_handler *const handlers[FORK_MOMENTS], const void *module);

/* After a dlclose(). */
void other_handlers_prune(void);

/* Whether this fork() has to be such a one. If in doubt it is, and the child gets no supervisor. */
bool other_handlers_are_ours_to_run(void);

void other_handlers_run(enum fork_moment moment);

#endif
