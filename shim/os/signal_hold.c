#include "shim/os/signal_hold.h"

#include "planner/check.h"
#include "shim/os/clock.h"
#include "shim/os/raw.h"
#include "shim/os/sandbox.h"
#include "shim/os/thread.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#define FORK_PATIENCE_NS (100 * MILLISECOND_NS)

static _Thread_local struct {
    unsigned depth;
    bool has_mask;
    bool is_counted;
    unsigned forking_depth; /* of the holds that a fork has ended, or 0 */
    sigset_t mask;          /* from before the outermost hold */
} hold;

static atomic_uint holders; /* among the program's threads */
static _Atomic uint32_t
    open_fork; /* the id of the process, while one of its forks lets signals in */

static bool fork_is_open(void)
{
    const uint32_t process = open_fork;
    return process != 0 && hold.forking_depth == 0 && process == RAW(SYS_getpid);
}

bool signal_holders_join(void)
{
    holders++;
    if (!fork_is_open())
        return true;
    holders--;
    return false;
}

void signal_holders_leave(void)
{
    holders--;
}

bool signal_hold_await_fork(void)
{
    if (!fork_is_open())
        return true;
    const struct timespec span = clock_timespec(FORK_PATIENCE_NS);
    RAW(SYS_futex, &open_fork, FUTEX_WAIT_PRIVATE, RAW(SYS_getpid), &span);
    return !fork_is_open();
}

static void block_signals(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t held;
    sigfillset(&held);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&held, faults[i]);
    for (;;) {
        pthread_sigmask(SIG_BLOCK, &held, &hold.mask);
        hold.is_counted = !thread_is_ours_here();
        if (!hold.is_counted || signal_holders_join())
            break;
        pthread_sigmask(SIG_SETMASK, &hold.mask, NULL);
        signal_hold_await_fork();
    }
    hold.has_mask = true;
}

void signal_hold_begin(void)
{
    if (hold.depth == 0 && !has_withdrawn())
        block_signals();
    hold.depth++;
}

void signal_hold_end(void)
{
    CHECK(hold.depth > 0);
    if (--hold.depth > 0 || !hold.has_mask)
        return;
    hold.has_mask = false;
    if (hold.is_counted)
        signal_holders_leave();
    pthread_sigmask(SIG_SETMASK, &hold.mask, NULL);
}

bool signal_hold_suspend(void)
{
    if (hold.depth != 1 || !thread_program_has_started_one())
        return false;
    signal_hold_end();
    return true;
}

void signal_hold_resume(bool is_suspended)
{
    if (is_suspended)
        signal_hold_begin();
}

static void end_open_fork(void)
{
    open_fork = 0;
    RAW(SYS_futex, &open_fork, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* A thread that joins the holders meanwhile either is counted here, or sees the open fork. */
void signal_hold_open_fork(void)
{
    if (!hold.has_mask || !thread_program_has_started_one())
        return;
    open_fork = (uint32_t)RAW(SYS_getpid);
    if (holders > 1) {
        end_open_fork();
        return;
    }
    hold.forking_depth = hold.depth;
    hold.depth = 1;
    signal_hold_end();
}

void signal_hold_close_fork(bool in_child)
{
    if (hold.forking_depth > 0) {
        signal_hold_begin();
        hold.depth = hold.forking_depth;
        hold.forking_depth = 0;
        end_open_fork();
    }
    if (in_child)
        holders = hold.has_mask;
}
