#include "shim/fork/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/blas/schedule/schedule.h"
#include "shim/os/sandbox/sandbox.h"
#include "shim/pause/pause.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* glibc's lock on its list of streams. No header declares these. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

/*
 * How often a copy that other threads keep disturbing is tried: before the pools are frozen
 * instead, the same where those threads can be stopped, and in all.
 */
enum { TRIES_BEFORE_FREEZING = 3, TRIES_IN_STILLNESS = 30, MOST_TRIES = 100 };

/* What a fork may use of a stack. */
#define STACK_DEPTH_BYTES (32 * KIB)

static pid_t own_pid;

static _Thread_local struct forking {
    struct reentry_guard guard;
    bool is_bare; /* libc's fork() is not used, and so takes none of its locks */
    enum copy_outcome outcome;
    bool holds_child_signal;
    sigset_t mask; /* from before that */
} forking;

void fork_note_process(void)
{
    own_pid = getpid();
}

bool fork_is_own_process(void)
{
    return getpid() == own_pid;
}

void fork_prepare(void)
{
    CHECK(lock_none_is_held());
    signal_hold_begin();
    forking.guard = reentry_guard_begin();
    interruptions_before_fork();
    /* fork() takes this next, and its holder may be waiting for a thread that allocates. */
    if (!forking.is_bare) {
        const bool is_suspended = signal_hold_suspend();
        _IO_list_lock();
        signal_hold_resume(is_suspended);
    }
    if (forking.is_bare || !signal_hold_bar_others(loader_try_before_fork))
        loader_before_fork();
    freeze_pools_and_lock_disks();
    fork_copies_reserve();
    budget_stop_readings();
    leases_before_fork();
    budget_before_fork();
    allocation_table_lock();
    governor_before_fork();
    record_before_fork();
    fork_copies_begin();
    seen_fork_begin();
    signal_hold_open_fork();
}

static void unlock_all(bool in_child)
{
    allocation_table_unlock();
    leases_after_fork(in_child);
    budget_after_fork(in_child);
    freeze_end();
    loader_after_fork(in_child);
    if (!forking.is_bare)
        (in_child ? _IO_list_resetlock : _IO_list_unlock)();
    CHECK(lock_none_is_held());
    interruptions_after_fork(in_child);
    reentry_guard_end(forking.guard);
    signal_hold_end();
}

void fork_in_parent(void)
{
    forking.guard.saved_errno = errno; /* fork()'s own, if it failed */
    signal_hold_close_fork(false);
    seen_fork_end();
    swap_state.has_forked = true;
    record_after_fork_in_parent();
    forking.outcome = fork_copies_make();
    governor_after_fork_in_parent();
    unlock_all(false);
}

void fork_in_child(void)
{
    signal_hold_close_fork(true);
    seen_fork_end();
    future_memory_set_locked(false);
    /* It comes first, since a new mapping might take addresses that a pool has left free. */
    if (!fork_copies_adopt())
        RAW(SYS_exit_group, EXIT_FAILURE);
    fork_note_process();
    stillness_after_fork_in_child();
    thread_after_fork_in_child(forking.is_bare);
    pool_gate_after_fork_in_child();
    batch_after_fork_in_child();
    record_after_fork_in_child();
    governor_after_fork_in_child();
    turns_after_fork_in_child();
    supervisor_after_fork_in_child();
    limit_sharing_start();
    unlock_all(true);
}

/* Starts our threads in a child, once everyone's handlers have run. */
static void resume(void)
{
    const struct reentry_guard guard = reentry_guard_begin();
    record_resume();
    governor_wake();
    supervisor_resume_after_fork();
    reentry_guard_end(guard);
}

/* Collects a child that left at once, so that the program never learns of it. */
static void disown(pid_t child, const sigset_t *pending_before)
{
    while (RAW(SYS_wait4, child, NULL, __WALL) == -EINTR)
        ;
    sigset_t only;
    siginfo_t cause;
    sigemptyset(&only);
    sigaddset(&only, SIGCHLD);
    if (sigismember(pending_before, SIGCHLD) ||
        sigtimedwait(&only, &cause, &(struct timespec){0}) != SIGCHLD)
        return;
    /* Signals of one kind merge, so this one may also have stood for a child of the program's. */
    cause.si_pid = 0;
    if (waitid(P_ALL, 0, &cause, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) == 0 && cause.si_pid != 0)
        kill(getpid(), SIGCHLD);
}

static bool refuse(const char *reason)
{
    const struct reentry_guard guard = reentry_guard_begin();
    message("fork can't give the child its own copy of the spilled memory, because %s. Fix: raise "
            "the limit, or SPILLWAY_THRESHOLD, so that this memory does not spill.",
            reason);
    reentry_guard_end(guard);
    errno = ENOMEM;
    return false;
}

/* Freezes a spilled stack, which both processes would share until the child had its copy. */
static bool make_stack_private(const void *address)
{
    if (!address)
        return true;
    const char *lowest = (const char *)address - STACK_DEPTH_BYTES;
    const struct chunk_range chunks = chunks_under(lowest, STACK_DEPTH_BYTES + 1);
    return chunks.first == chunks.end || freeze_pools_at_any_cost(lowest, STACK_DEPTH_BYTES + 1) ||
           refuse("a stack lies in it");
}

static void hold_child_signal(sigset_t *pending)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &only, &forking.mask);
    sigpending(pending);
    forking.holds_child_signal = true;
}

static void release_child_signal(void)
{
    if (forking.holds_child_signal)
        pthread_sigmask(SIG_SETMASK, &forking.mask, NULL);
    forking.holds_child_signal = false;
}

void fork_finish_in_child(void)
{
    if (forking.is_bare)
        fork_in_child();
    else
        resume();
    forking.is_bare = false;
    release_child_signal();
}

static pid_t fork_once(const struct fork_way *way)
{
    forking.is_bare = !way->runs_handlers;
    forking.outcome = COPY_MADE;
    if (forking.is_bare)
        fork_prepare();
    const pid_t child = way->call(way->argument);
    if (child != 0 && forking.is_bare)
        fork_in_parent();
    if (child != 0)
        forking.is_bare = false;
    return child;
}

/*
 * The copy has to follow everyone else's preparations, and by then the fork can't be called off.
 * So a child that gets no copy is born, and leaves before it runs any of the program's code.
 */
static pid_t fork_until_copied(const struct fork_way *way, const sigset_t *pending)
{
    const int saved_errno = errno;
    for (int tries = 1;; tries++) {
        const pid_t child = fork_once(way);
        if (child <= 0 || forking.outcome == COPY_MADE)
            return child;
        disown(child, pending);
        if (forking.outcome == COPY_DISTURBED && tries == MOST_TRIES)
            refuse("other threads keep using it, and can't be stopped");
        if (forking.outcome == COPY_FAILED || tries == MOST_TRIES) {
            errno = ENOMEM;
            return -1;
        }
        const struct reentry_guard guard = reentry_guard_begin();
        supervisor_keep_helper();
        reentry_guard_end(guard);
        if (tries % (helper_pid() != 0 ? TRIES_IN_STILLNESS : TRIES_BEFORE_FREEZING) == 0)
            freeze_pools_at_any_cost(NULL, UINTPTR_MAX);
        errno = saved_errno;
    }
}

pid_t fork_with(const struct fork_way *way)
{
    /* A thread's variables lie in the stack that it was given, even while it runs on another. */
    if (!make_stack_private(__builtin_frame_address(0)) || !make_stack_private(&forking) ||
        !make_stack_private(way->child_stack))
        return -1;
    const struct forking interrupted = forking; /* if this is a handler's fork */
    sigset_t pending;
    sigemptyset(&pending);
    forking.holds_child_signal = false;
    if (spilled_total_bytes() > 0)
        hold_child_signal(&pending);
    const pid_t child = fork_until_copied(way, &pending);
    if (child == 0)
        fork_finish_in_child();
    else
        release_child_signal();
    forking = interrupted;
    return child;
}

bool fork_prepare_unattended(void)
{
    trials_end_in(NULL, UINTPTR_MAX);
    unseen_fork_watch();
    return freeze_pools_at_any_cost(NULL, UINTPTR_MAX) ||
           refuse("this kind of clone leaves no time to copy it");
}
