#include "shim/fork/fork.h"

#include "shim/alloc/regions.h"
#include "shim/blas/engine/interruption.h"
#include "shim/blas/engine/turns.h"
#include "shim/budget/allocation_table.h"
#include "shim/budget/budget.h"
#include "shim/budget/leases.h"
#include "shim/budget/limit_sharing.h"
#include "shim/fork/fork_copies.h"
#include "shim/fork/freeze.h"
#include "shim/loader/loader.h"
#include "shim/os/message.h"
#include "shim/os/reentry_guard.h"
#include "shim/os/thread.h"
#include "shim/pager/governor.h"
#include "shim/record/record.h"
#include "shim/spill/pool.h"
#include "shim/spill/pool_gate.h"
#include "shim/swap/shared_state.h"
#include "shim/swap/watcher.h"
#include "shim/transfer/batch_io.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* glibc's lock on its list of streams. No header declares these. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

static _Thread_local struct {
    struct reentry_guard guard;
    bool can_refuse; /* it came through fork_with() */
    bool has_copies;
} forking;

void fork_prepare(void)
{
    forking.guard = reentry_guard_begin();
    interruptions_before_fork();
    /* fork() takes this next, and its holder may be waiting for a thread that allocates. */
    _IO_list_lock();
    loader_before_fork();
    freeze_pools_and_lock_disks();
    forking.has_copies = fork_copies_make();
    if (!forking.has_copies && !forking.can_refuse)
        message("this kind of fork can't be refused, so the child shares the spilled memory.");
    budget_stop_readings();
    leases_before_fork();
    budget_before_fork();
    allocation_table_lock();
    governor_before_fork();
    record_before_fork();
}

static void unlock_all(bool in_child)
{
    allocation_table_unlock();
    leases_after_fork(in_child);
    budget_after_fork(in_child);
    disks_unlock();
    loader_after_fork(in_child);
    (in_child ? _IO_list_resetlock : _IO_list_unlock)();
    interruptions_after_fork(in_child);
    reentry_guard_end(forking.guard);
}

void fork_in_parent(void)
{
    forking.guard.saved_errno = errno; /* fork()'s own, if it failed */
    swap_state.has_forked = true;
    record_after_fork_in_parent();
    governor_after_fork_in_parent();
    fork_copies_drop();
    unlock_all(false);
}

void fork_in_child(void)
{
    if (!forking.has_copies && forking.can_refuse)
        syscall(SYS_exit_group, 0);
    thread_after_fork_in_child();
    pool_gate_after_fork_in_child();
    batch_after_fork_in_child();
    record_after_fork_in_child();
    governor_after_fork_in_child();
    turns_after_fork_in_child();
    watcher_after_fork_in_child();
    fork_copies_adopt();
    limit_sharing_start();
    unlock_all(true);
}

void fork_resume(void)
{
    const struct reentry_guard guard = reentry_guard_begin();
    record_resume();
    governor_wake();
    watcher_resume_after_fork();
    reentry_guard_end(guard);
}

bool fork_is_unsafe(void)
{
    /* A thread's own variables lie in the stack that it was given, even while it runs on another.
     */
    if (!pool_touching(__builtin_frame_address(0), 1) && !pool_touching(&forking, sizeof forking))
        return false;
    const struct reentry_guard guard = reentry_guard_begin();
    message("can't fork from a thread whose stack is in spilled memory. Fix: raise "
            "SPILLWAY_THRESHOLD above the size of the stack.");
    reentry_guard_end(guard);
    errno = ENOMEM;
    return true;
}

/* Collects a child that left at once, so that the program never learns of it. */
static void disown(pid_t child, const sigset_t *pending_before)
{
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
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

/*
 * The copy has to follow everyone else's preparations, and by then the fork can't be called off.
 * So a refused child is born, and leaves before it runs any of the program's code.
 */
pid_t fork_with(pid_t (*real_fork)(void))
{
    sigset_t child_signal;
    sigset_t mask;
    sigset_t pending;
    const bool may_refuse = spilled_total_bytes() > 0;
    sigemptyset(&pending);
    if (may_refuse) {
        sigemptyset(&child_signal);
        sigaddset(&child_signal, SIGCHLD);
        pthread_sigmask(SIG_BLOCK, &child_signal, &mask);
        sigpending(&pending);
    }
    forking.can_refuse = forking.has_copies = true;
    pid_t child = real_fork();
    forking.can_refuse = false;

    struct reentry_guard guard = reentry_guard_begin();
    if (child > 0 && !forking.has_copies) {
        disown(child, &pending);
        child = -1;
        guard.saved_errno = ENOMEM;
    } else if (child == 0) {
        fork_resume();
    }
    reentry_guard_end(guard);
    if (may_refuse)
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return child;
}
