/* Our own threads. They block every signal, and never keep a finished program alive. */
#ifndef SPILLWAY_OS_THREAD_H
#define SPILLWAY_OS_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct thread {
    const char *name; /* at most 15 characters */
    void (*run)(void *argument);
    void *argument;
    bool opens_nothing; /* or else it opens files through private_fd_thread.h */

    /* The rest belongs to thread.c. */
    pthread_t id;
    _Atomic pid_t tid;
    char *stack;
    size_t stack_bytes;
};

/*
 * `thread` must outlive the thread. Both allocate, so never under a lock. Nor on a thread of ours:
 * at its first allocation, glibc would reserve 64 MiB of addresses for it.
 */
bool thread_start(struct thread *thread);

/* Also waits until the kernel no longer counts the thread. */
void thread_join(struct thread *thread);

/* For the last act of a thread that is never joined. */
void thread_abandon(const struct thread *thread);

/*
 * True once the program's threads have all left through pthread_exit(). A thread that is never
 * joined asks a few times a second, and then returns so that the process can end.
 */
bool thread_only_ours_remain(void);

/* Those of ours that have been started, and not yet joined. */
unsigned thread_started_count(void);

/* Whether the caller is the only thread that the program has. Without /proc, it goes by the next.
 */
bool thread_is_programs_only(void);

/* Whether the program has ever called pthread_create(), which calls the second. */
bool thread_program_has_started_one(void);
void thread_note_programs(void);

/* By the kernel's number for the thread. Takes no lock. */
bool thread_is_ours(pid_t tid);

/* Whether the caller is one of our threads. */
bool thread_is_ours_here(void);

/* A *bare* child is one that libc's fork() did not make. */
void thread_after_fork_in_child(bool is_bare);

#endif
