/*
 * Our own threads and locks, and the guards that keep them apart from the program's signals and
 * allocations. This folder owns the threads' stacks and their list. Starting a thread allocates, so
 * that is never done under a lock.
 */
#ifndef SPILLWAY_OS_THREADS_THREADS_H
#define SPILLWAY_OS_THREADS_THREADS_H

#include "shim/os/os.h"
#include "shim/os/proc/proc.h"

#include <pthread.h>
#include <signal.h>

/* ---- lock.c ---- */
/* The mutexes that nest. A build with SPILLWAY_CHECKS aborts if they are taken out of order. */

/* A thread that holds one of these may take only the later ones. */
enum lock_rank {
    LOCK_DISKS,
    LOCK_READING,
    LOCK_LEASES,
    LOCK_BUDGET,
    LOCK_ALLOCATION_TABLE,
    LOCK_PAGER_ROUND,
    LOCK_PAGER,
    LOCK_RANKS
};

struct lock {
    pthread_mutex_t mutex;
    enum lock_rank rank;
};

#define LOCK_INITIALIZER(its_rank)                                                                 \
    {                                                                                              \
        .mutex = PTHREAD_MUTEX_INITIALIZER, .rank = (its_rank)                                     \
    }

void lock_take(struct lock *lock);

/* False if another thread has it. */
bool lock_try(struct lock *lock);

void lock_release(struct lock *lock);

/* Frees those that our threads may have had, in a child that has none of them. */
void locks_after_unseen_fork(void);

/* What this thread holds, for use in CHECK(). */
bool lock_is_held(enum lock_rank rank);
bool lock_none_is_held(void);

/* ---- private_fd_thread.c ---- */
/*
 * A file that one of our threads opens would take, for a moment, the descriptor that the program
 * expects from its next open(), or is about to dup2() over. So they hand that work to a thread
 * that has a table of descriptors to itself.
 */

/*
 * Runs `work`, and waits for it. It must use no descriptor that it did not open, take no lock and
 * print nothing. On a thread of the program's, it is simply called.
 */
void private_fd_run(void (*work)(void *argument), void *argument);

/* Whether this is one of our threads, which must not open files itself. */
bool private_fd_is_needed(void);

/* Visits /proc/self/status. That thread keeps it open, so ours can read it after a chroot(). */
void private_fd_status_lines(line_visitor *visit, void *context);

/* For thread.c. The opening thread lives while it has users. False if it can't be started. */
bool private_fd_add_user(void);
void private_fd_serve_this_thread(void);
void private_fd_remove_user(void);
void private_fd_after_fork_in_child(void);

/* ---- reentry_guard.c ---- */
/*
 * Guards our slow paths when they run on one of the program's threads. While the guard is active
 * the thread can't be cancelled, and what it allocates goes straight to the heap instead of
 * entering Spillway again. Ending the guard restores errno. Guards may nest.
 */

struct reentry_guard {
    int saved_errno;
    int cancel_state;
    bool nested;
};

struct reentry_guard reentry_guard_begin(void);
void reentry_guard_end(struct reentry_guard guard);
bool reentry_guard_is_active(void);

/* Whether another of the program's threads has one. The caller must have one itself. */
bool reentry_guard_is_active_elsewhere(void);

/* For a thread of ours, which is guarded for all its life. */
void reentry_guard_for_good(void);

void reentry_guard_after_fork_in_child(void);

/* ---- thread.c ---- */
/* Our own threads. They block every signal, and never keep a finished program alive. */

struct thread {
    const char *name; /* at most 15 characters */
    void (*run)(void *argument);
    void *argument;
    bool opens_nothing; /* or else it opens files through private_fd_thread.c */

    /* The rest belongs to thread.c. */
    pthread_t id;
    _Atomic pid_t tid;
    char *stack;
    size_t stack_bytes;
};

/*
 * `thread` must outlive the thread. This and thread_join() allocate, so never under a lock. Nor on
 * a thread of ours: at its first allocation, glibc would reserve 64 MiB of addresses for it.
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

/* Whether the caller is the program's only thread. Without /proc, whether it has started none. */
bool thread_is_programs_only(void);

/* Whether the program has ever called pthread_create(), which calls thread_note_programs(). */
bool thread_program_has_started_one(void);
void thread_note_programs(void);

/* Only for thread.c, and the function below. */
extern struct thread_counts {
    atomic_uint running; /* of ours. It never counts a thread that the kernel or glibc does not */
    atomic_uint endings; /* each comes after the fall in `running`, and before the thread is gone */
    atomic_bool program_has_started_one;
} thread_counts __attribute__((visibility("hidden")));

/*
 * Whether the caller is certainly the program's only thread, with no system call. It is false for
 * good once the program has called pthread_create(). glibc's count adds the threads that start in
 * other ways, as for thrd_create() or a timer.
 */
static inline bool thread_has_no_siblings(const atomic_uint *glibc_threads)
{
    const unsigned endings = thread_counts.endings;
    const unsigned ours = thread_counts.running;
    return *glibc_threads == ours + 1 && thread_counts.endings == endings &&
           !thread_counts.program_has_started_one;
}

/* By the kernel's number for the thread. Takes no lock. */
bool thread_is_ours(pid_t tid);

/* Whether the caller is one of our threads. */
bool thread_is_ours_here(void);

/* In a child from which we have withdrawn. It has none of our threads, and starts none. */
void thread_forget_ours(void);

/* A *bare* child is one that libc's fork() did not make. */
void thread_after_fork_in_child(bool is_bare);

/* ---- thread_list.c ---- */

/* `folder` is the thread's in /proc. This runs as private_fd_run()'s work does. */
typedef void thread_visitor(pid_t tid, const char *folder, void *context);

/* Visits the program's threads, and none of ours. */
void thread_list_visit(thread_visitor *visit, void *context);

/* ---- service.c ---- */
/*
 * A *service* is a thread of ours that stays for the life of the process. The kernel refuses some
 * things to a process with other threads, counts them against `ulimit -u`, and keeps some rights
 * for each thread apart. So all services can *step aside*: they end, and are started again later
 * by the program's thread, whose rights and namespaces they then have.
 */

struct service {
    const char *name; /* at most 15 characters */
    /* It returns when the program is over, or soon after service_must_end() is true. */
    void (*run)(void);

    /* The rest belongs to service.c. */
    struct thread thread;
    futex is_notified;
    futex state;
    atomic_bool is_listed;
    struct service *next;
};

/*
 * True if it is running. Otherwise it starts at a later call, or when the services come back.
 * Allocates, so never under a lock.
 */
bool service_start(struct service *service);
bool service_is_running(const struct service *service);

void service_wake(struct service *service);

/* Both are for the service's own thread. The sleep ends when it is woken, or has to end. */
void service_sleep(struct service *service, uint64_t most_ns);
bool service_must_end(void);

/*
 * For a thread of the program's, under no lock. Stepping aside waits a few seconds at most, and is
 * true if a thread has ended for it. The pair may overlap with other threads' pairs.
 */
bool services_step_aside(void);
void services_come_back(void);
bool services_are_aside(void);

void services_after_fork_in_child(void);

/* ---- side_stack.c ---- */
/*
 * Runs work of ours on a stack of our own. A program may call malloc() from a coroutine that has
 * only a few KiB of stack left, and unwinding takes more than that.
 */

/*
 * Signals are blocked meanwhile, since a handler may expect to be on its thread's own stack. The
 * mask that the thread had is left in `blocked`, before the work begins. Unwinders pass through to
 * the caller's frames. False, with nothing done, if no stack is to be had.
 */
bool side_stack_run(void (*work)(void *argument), void *argument, sigset_t *blocked);

/* Maps the first stack now, for work that has to run when memory has run out. */
void side_stack_prepare(void);

void side_stack_after_fork_in_child(void);

/* ---- signal_hold.c ---- */
/*
 * Puts off the program's signal handlers while this thread is part way through work of ours. A
 * handler may fork, allocate or jump away, and must not find our locks taken by the code that it
 * interrupted. Signals that report a fault of this thread still get through. Holds may nest, and
 * leave errno alone.
 */

void signal_hold_begin(void);
void signal_hold_end(void);

/*
 * A garbage collector may stop one thread by a signal while that has a lock of libc's, and then
 * wait for the others to take theirs. So a hold has to end before a call that needs such a lock.
 * This ends it, unless it lies within another or the program has no other thread.
 */
bool signal_hold_suspend(void);
void signal_hold_resume(bool is_suspended);

/*
 * libc's fork() waits for such locks while we have all of ours. So it is *open* to the signals that
 * the program handles, if there are any. No other thread may then be in a hold, where it might
 * wait for our locks. This *bars* new holds, which wait with their signals let in, until the fork
 * closes. Once the old ones have ended, it takes a lock that a barred thread may keep taken.
 *
 * For one thread at a time, in a hold. If false, it has no lock, and the fork will not open. That
 * happens only after a long wait, and where no thread has yet sent another a signal that it
 * handles.
 */
bool signal_hold_bar_others(bool (*try_lock)(void));

/*
 * For a fork that copies, whose child must run no handler until it has its copy. This leaves it
 * only the signals that threads have sent each other. False if it will not open.
 */
bool signal_hold_narrow_fork(void);

/*
 * Before one thread sends another a signal. If a fork is shut to it because it is the first of its
 * kind, this waits for that fork. It is safe in a handler.
 */
void signal_hold_before_sending(int signal);

/* Whether a handler would run as soon as the fork opened. */
bool signal_hold_stop_is_pending(void);

/* In a program with threads, no handler can fork or jump from within fork() anyway. */
void signal_hold_open_fork(void);
void signal_hold_close_fork(bool in_child);

/*
 * A collector may protect or discard a pool's pages while the forking thread is stopped. Such a
 * call begins its hold with signal_hold_begin_or_borrow(), and takes no locks but those of `enum
 * lock_rank`. If an open fork is overdue, the hold *borrows* them from it. The fork's copy is then
 * void.
 */
void signal_hold_begin_or_borrow(void);
bool signal_hold_borrows(void);
bool signal_hold_fork_has_lent(void);

/* For a collector's other calls at such a time. False if our part of them is to be skipped. */
bool signal_hold_await_fork(void);

/* For a thread that blocks signals by other means. False, and it has not joined, if barred. */
bool signal_holders_join(void);
void signal_holders_exit(void);

#endif
