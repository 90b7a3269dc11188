#include "shim/os/threads/threads.h"

#include "shim/os/sandbox/sandbox.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#define FORK_PATIENCE_NS (100 * MILLISECOND_NS)
/* How long a fork first waits for others' holds, and a signal for a fork that is shut to it. */
#define BAR_NS SECOND_NS

static _Thread_local struct {
    unsigned depth;
    bool has_mask;
    bool is_counted;
    bool bars_others;
    bool shuts_out;
    bool borrows;
    sigset_t mask; /* from before the outermost hold */
} hold;

static atomic_uint holders; /* among the program's threads */

/* Sets of signals, as bits. */
static _Atomic uint64_t sent;     /* by one thread to another */
static _Atomic uint64_t shut_out; /* those with a handler that a fork does not let in */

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

void signal_holders_exit(void)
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
        signal_holders_exit();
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

static uint64_t bit_of(int signal)
{
    return signal > 0 && signal < NSIG ? UINT64_C(1) << (signal - 1) : 0;
}

/* The sender may have interrupted code that the fork waits for, so its patience has an end. */
void signal_hold_before_sending(int signal)
{
    if (!(sent & bit_of(signal)))
        sent |= bit_of(signal);
    if (!(shut_out & bit_of(signal)) || hold.shuts_out)
        return;
    const struct timespec moment = clock_timespec(MILLISECOND_NS);
    for (uint64_t ns = 0; ns < BAR_NS && (shut_out & bit_of(signal)); ns += MILLISECOND_NS)
        RAW(SYS_nanosleep, &moment);
}

static uint64_t stop_bits(void)
{
    uint64_t bits = 0;
    for (int signal = 1; signal < NSIG; signal++)
        bits |= sigismember(&bar.stops, signal) == 1 ? bit_of(signal) : 0;
    return bits;
}

/*
 * Leaves the fork only the signals that have been sent, and is true if there are any. A thread that
 * sends another meanwhile either is seen here, or waits.
 */
static bool keep_sent_stops(void)
{
    hold.shuts_out = true;
    shut_out |= stop_bits();
    shut_out &= ~(sent & stop_bits());
    for (int signal = 1; signal < NSIG; signal++)
        if (shut_out & bit_of(signal))
            sigdelset(&bar.stops, signal);
    return stop_bits() != 0;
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
    bar.has_lent = false;
    sigemptyset(&bar.stops);
    for (int signal = 1; signal < NSIG; signal++)
        if (may_stop_a_thread(signal))
            sigaddset(&bar.stops, signal);
    for (uint64_t span_ns = BAR_NS; stop_bits() != 0; span_ns *= 2) {
        hold.bars_others = true;
        bar.process = (uint32_t)RAW(SYS_getpid);
        for (const uint64_t end_ns = clock_now_ns() + span_ns; clock_now_ns() < end_ns;
             clock_sleep_ns(MILLISECOND_NS / 20))
            if (holders == 1 && try_lock())
                return true;
        lift_bar();
        if (keep_sent_stops())
            clock_sleep_ns(FORK_PATIENCE_NS);
    }
    return false;
}

bool signal_hold_narrow_fork(void)
{
    if (hold.bars_others && !keep_sent_stops())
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
    if (hold.shuts_out || in_child)
        shut_out = 0;
    hold.shuts_out = false;
    if (in_child)
        holders = hold.has_mask;
}
