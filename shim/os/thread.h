/* Our own threads. They block every signal, and never keep a finished program alive. */
#ifndef SPILLWAY_OS_THREAD_H
#define SPILLWAY_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>

struct thread {
    pthread_t id;
    const char *name; /* at most 15 characters */
    void (*run)(void *argument);
    void *argument;
    bool opens_nothing; /* or else it opens files through private_fd_thread.h */
};

/* `thread` must outlive the thread. Allocates, so never under a lock. */
bool thread_start(struct thread *thread);
void thread_join(struct thread *thread);

/*
 * True once the program's threads have all left through pthread_exit(). A thread that is never
 * joined asks a few times a second, and then returns so that the process can end.
 */
bool thread_only_ours_remain(void);

/* Whether the caller is the only thread that the program has. */
bool thread_is_programs_only(void);

/* By the kernel's number for the thread. Takes no lock. */
bool thread_is_ours(pid_t tid);

void thread_after_fork_in_child(void);

#endif
