/* A new process gets its own spilled memory, and none of our locks left taken. */
#ifndef SPILLWAY_FORK_FORK_H
#define SPILLWAY_FORK_FORK_H

#include <stdbool.h>
#include <sys/types.h>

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

#endif
