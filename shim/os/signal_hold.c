#include "shim/os/signal_hold.h"

#include "planner/check.h"
#include "shim/os/sandbox.h"
#include "shim/os/thread.h"

#include <signal.h>
#include <stddef.h>

static _Thread_local struct {
    unsigned depth;
    bool has_mask;
    sigset_t mask; /* from before the outermost hold */
} hold;

void signal_hold_begin(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    if (hold.depth == 0 && !has_withdrawn()) {
        sigset_t held;
        sigfillset(&held);
        for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
            sigdelset(&held, faults[i]);
        pthread_sigmask(SIG_BLOCK, &held, &hold.mask);
        hold.has_mask = true;
    }
    hold.depth++;
}

void signal_hold_end(void)
{
    CHECK(hold.depth > 0);
    if (--hold.depth > 0 || !hold.has_mask)
        return;
    hold.has_mask = false;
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
