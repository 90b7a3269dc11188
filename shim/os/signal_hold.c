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
/* A fork waits this long for the holds of others: once, or so many times beside a collector. */
#define BAR_NS SECOND_NS
enum { BARS_MOST = 10 };

static _Thread_local struct {
    unsigned depth;
    bool has_mask;
    bool is_counted;
    bool bars_others;
    bool borrows;
    sigset_t mask; /* from before the outermost hold */
} hold;

static atomic_uint holders; /* among the program's threads */

enum opening { FORK_CLOSED, FORK_OPEN, FORK_LENT };

static struct {
    _Atomic enum opening opening;
    atomic_bool has_lent;
    _Atomic uint32_t process; /* its id, while one of its forks bars new holds */
    sigset_t stops;           /* that this fork lets in */
} bar;

static bool is_barred(void)
{
    const uint32_t process = bar.process;
    return process != 0 && !hold.bars_others && process == RAW(SYS_getpid);
}

bool signal_holders_join(void)
{
    holders++;
    if (!is_barred())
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
    if (!is_barred())
        return true;
    const struct timespec span = clock_timespec(FORK_PATIENCE_NS);
    RAW(SYS_futex, &bar.process, FUTEX_WAIT_PRIVATE, RAW(SYS_getpid), &span);
    return !is_barred();
}

static bool change_opening(enum opening from, enum opening to)
{
    return atomic_compare_exchange_strong(&bar.opening, &from, to);
}

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};

static bool is_fault(int signal)
{
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        if (signal == faults[i])
            return true;
    return false;
}

static void block_signals(bool may_borrow)
{
    sigset_t held;
    sigfillset(&held);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&held, faults[i]);
    for (bool is_overdue = bar.has_lent;; is_overdue = !signal_hold_await_fork()) {
        pthread_sigmask(SIG_BLOCK, &held, &hold.mask);
        hold.is_counted = !thread_is_ours_here();
        if (!hold.is_counted || signal_holders_join())
            break;
        hold.borrows = may_borrow && is_overdue && change_opening(FORK_OPEN, FORK_LENT);
        if (hold.borrows) {
            bar.has_lent = true;
            break;
        }
        pthread_sigmask(SIG_SETMASK, &hold.mask, NULL);
    }
    hold.has_mask = true;
}

static void begin(bool may_borrow)
{
    if (hold.depth == 0 && !has_withdrawn())
        block_signals(may_borrow);
    hold.depth++;
}

void signal_hold_begin(void)
{
    begin(false);
}

void signal_hold_begin_or_borrow(void)
{
    begin(true);
}

bool signal_hold_borrows(void)
{
    return hold.borrows;
}

bool signal_hold_fork_has_lent(void)
{
    return bar.has_lent;
}

void signal_hold_end(void)
{
    CHECK(hold.depth > 0);
    if (--hold.depth > 0 || !hold.has_mask)
        return;
    hold.has_mask = false;
    if (hold.borrows)
        bar.opening = FORK_OPEN;
    else if (hold.is_counted)
        signal_holders_leave();
    hold.borrows = false;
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

/* The others are for terminals, timers and supervisors. A new child could get those too. */
static bool is_usual_stop(int signal)
{
    return signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGURG || signal == SIGXCPU ||
           signal == SIGXFSZ || signal == SIGPWR || signal >= SIGRTMIN;
}

static bool may_stop_a_thread(int signal)
{
    struct sigaction action;
    return !is_fault(signal) && !sigismember(&hold.mask, signal) &&
           sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
           action.sa_handler != SIG_IGN;
}

static void lift_bar(void)
{
    hold.bars_others = false;
    bar.process = 0;
    RAW(SYS_futex, &bar.process, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/*
 * A thread that joins the holders meanwhile either is counted here, or sees the bar. That is lifted
 * now and then, since a holder may be waiting for a thread that is barred.
 */
bool signal_hold_bar_others(bool (*try_lock)(void))
{
    if (!hold.has_mask || !thread_program_has_started_one())
        return false;
    int most_bars = 0;
    bar.has_lent = false;
    sigemptyset(&bar.stops);
    for (int signal = 1; signal < NSIG; signal++)
        if (may_stop_a_thread(signal) && sigaddset(&bar.stops, signal) == 0 &&
            most_bars < BARS_MOST)
            most_bars = is_usual_stop(signal) ? BARS_MOST : 1;
    for (int bars = 0; bars < most_bars; bars++) {
        hold.bars_others = true;
        bar.process = (uint32_t)RAW(SYS_getpid);
        for (const uint64_t end_ns = clock_now_ns() + BAR_NS; clock_now_ns() < end_ns;
             clock_sleep_ns(MILLISECOND_NS / 20))
            if (holders == 1 && try_lock())
                return true;
        lift_bar();
        clock_sleep_ns(FORK_PATIENCE_NS);
    }
    return false;
}

bool signal_hold_narrow_fork(void)
{
    if (!hold.bars_others)
        return false;
    bool has_stops = false;
    for (int signal = 1; signal < NSIG; signal++) {
        if (!is_usual_stop(signal))
            sigdelset(&bar.stops, signal);
        has_stops |= sigismember(&bar.stops, signal) == 1;
    }
    if (!has_stops)
        lift_bar();
    return hold.bars_others;
}

bool signal_hold_stop_is_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(&pending, signal) == 1 && sigismember(&bar.stops, signal) == 1)
            return true;
    return false;
}

void signal_hold_open_fork(void)
{
    if (!hold.bars_others)
        return;
    bar.opening = FORK_OPEN;
    pthread_sigmask(SIG_UNBLOCK, &bar.stops, NULL);
}

void signal_hold_close_fork(bool in_child)
{
    if (hold.bars_others) {
        pthread_sigmask(SIG_BLOCK, &bar.stops, NULL);
        while (!in_child && !change_opening(FORK_OPEN, FORK_CLOSED))
            clock_sleep_ns(MILLISECOND_NS / 20);
        bar.opening = FORK_CLOSED;
        lift_bar();
    }
    if (in_child)
        holders = hold.has_mask;
}
