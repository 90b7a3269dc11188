/*
 * Keeps Spillway right across fork() and clone(): it stops our work, and gives the child spilled
 * memory of its own. It runs on the thread that forks, which has all of our locks during the fork
 * itself. Raw code and withdrawal also use it, to make pools private.
 */
#ifndef SPILLWAY_FORK_FORK_H
#define SPILLWAY_FORK_FORK_H

#include "shim/spill/spill.h"

/* ---- fork.c ---- */

/*
 * For pthread_atfork(), which must hear of these before anyone else's: the others may allocate,
 * and write to spilled memory.
 */
void fork_prepare(void);
void fork_in_parent(void);
void fork_in_child(void);

/* One way to make a process. */
struct fork_way {
    /* It returns as fork() does. Or else its child calls fork_finish_in_child() in time. */
    pid_t (*call)(void *argument);
    void *argument;
    bool runs_handlers; /* those of pthread_atfork(). Only then do our threads restart at once */
    const void *child_stack; /* an address in it, unless it is the caller's */
};

/* Makes a process, or fails with ENOMEM and a message if it can't have its own spilled memory. */
pid_t fork_with(const struct fork_way *way);

/* For a child that does not return to fork_with(), before anything else. */
void fork_finish_in_child(void);

/*
 * For a child in which no code of ours can run. Afterwards, what is spilled is private memory,
 * which the kernel keeps apart. False, with ENOMEM and a message, if it is not.
 */
bool fork_prepare_unattended(void);

/* False in a child of vfork(), and in one that was made behind our back. */
bool fork_is_own_process(void);
void fork_note_process(void);

/* ---- freeze.c ---- */

/*
 * Freezes the pools, for code with raw calls that arrives after a spill. If that may discard, the
 * data moves to memory, since a discard would bring back a frozen page's old bytes. It does so too
 * where a pool can't be frozen. False if some of it is still shared.
 */
bool freeze_pools_for_raw_code(bool may_discard);

/* ---- other_handlers.c ---- */
/*
 * Once a process has a second thread, glibc's fork() takes the allocator's locks. Our threads count
 * too. So a program with one thread of its own would hang if a signal handler forked in the middle
 * of malloc(). Such a fork goes by _Fork(), and we run the handlers of pthread_atfork() ourselves.
 */

typedef void fork_handler(void);

enum fork_moment { FORK_PREPARING, FORK_IN_PARENT, FORK_IN_CHILD, FORK_MOMENTS };

/* As __register_atfork() is given them. `module` is an address in the library that owns them. */
void other_handlers_add(fork_handler *const handlers[FORK_MOMENTS], const void *module);

/* After a dlclose(). */
void other_handlers_prune(void);

/* Whether this fork() has to be such a one. If in doubt it is, and the child gets no supervisor. */
bool other_handlers_are_ours_to_run(void);

void other_handlers_run(enum fork_moment moment);

/* ---- private_mapping.c ---- */
/* Turns a pool's shared mapping into a private one of the same file, while other threads run. */

/*
 * With the pools' gate closed. Returns the index at which the file is now listed as a swap file.
 * Or it changes nothing and returns -1, as it does if the program has set more on the pages than a
 * protection.
 */
int private_mapping_replace(const struct pool *pool);

#endif
