#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/pause/pause.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

struct asked_call {
    long number;
    long a, b, c, d, e;
    bool is_libc_prctl;   /* another library may want to see it */
    plain_call *function; /* the same for the others, or NULL */
};

static long make(const struct asked_call *call)
{
    if (call->function)
        return call->function(call->a, call->b);
    return call->is_libc_prctl
               ? NEXT(prctl)((int)call->a, call->b, call->c, call->d, call->e)
               : next_syscall(call->number, call->a, call->b, call->c, call->d, call->e, 0);
}

static long make_without_our_threads(const struct asked_call *call)
{
    services_step_aside();
    const long result = make(call);
    services_come_back();
    return result;
}

/* Retries without our threads, since the kernel refuses some namespaces to a threaded process. */
static long change_namespace(const struct asked_call *call)
{
    /* With the old table, our threads would hold open what the program goes on to close. */
    if (call->number == SYS_unshare && (call->a & CLONE_FILES) && thread_is_programs_only())
        return make_without_our_threads(call);
    const int saved_errno = errno;
    const long result = make(call);
    if (result == 0 || (errno != EINVAL && errno != EUSERS))
        return result;
    errno = saved_errno;
    return make_without_our_threads(call);
}

/*
 * The kernel checks the flags and the caller's rights before it reads the instructions. So a trial
 * with unreadable ones installs nothing, and fails with EFAULT only if the rest is in order.
 */
static bool may_be_installed(const struct asked_call *call)
{
    const struct sock_fprog unreadable = {1, (struct sock_filter *)-(long)sizeof(long)};
    return filter_is_readable((const struct sock_fprog *)call->c) &&
           RAW(call->number, call->a, call->b, &unreadable) == -EFAULT;
}

static struct filter_terms terms_of(const struct asked_call *call, bool is_strict)
{
    if (!is_strict)
        return may_be_installed(call) ? filter_judge((const struct sock_fprog *)call->c)
                                      : (struct filter_terms){0};
    const bool is_probe = call->number == SYS_seccomp && ((unsigned)call->b != 0 || call->c != 0);
    const bool is_possible = !is_probe && RAW(SYS_prctl, PR_GET_SECCOMP) == SECCOMP_MODE_DISABLED;
    return (struct filter_terms){.forbidden = is_possible ? EVERY_PURPOSE : 0};
}

/* A helper that runs already is another process, which no filter of the program's binds. */
static bool binds_our_threads(unsigned purposes)
{
    return (purposes & (FOR_PAUSE | FOR_OWN_TABLE)) || helper_pid() == 0;
}

static void prepare_for(struct filter_terms terms)
{
    if (terms.forbidden & FOR_ANYTHING) {
        withdraw(terms);
    } else if (binds_our_threads(terms.forbidden)) {
        services_step_aside(); /* or one might be just about to make such a call */
        sandbox_forbid(terms.forbidden);
        services_come_back();
    } else {
        sandbox_forbid(terms.forbidden);
    }
}

static long install_filter(const struct asked_call *call, bool is_strict)
{
    shim_ready();
    if (has_withdrawn())
        return make(call);
    const struct reentry_guard guard = reentry_guard_begin();
    const struct filter_terms terms = terms_of(call, is_strict);
    /* A child of vfork() shares all our state with a parent that the filter does not bind. */
    if (terms.forbidden && fork_is_own_process())
        prepare_for(terms);
    if (terms.forbidden && terms.may_exec)
        sandbox_pass_on(terms.forbidden);
    reentry_guard_end(guard);
    return make(call);
}

/*
 * libc has every thread repeat a setuid() or setgid(), and aborts unless all get the same result.
 * So our threads must have whatever capabilities the program's thread has.
 */
static bool changes_capabilities(const struct asked_call *call)
{
    const int option = call->number == SYS_prctl ? (int)call->a : 0;
    return call->number == SYS_capset || option == PR_SET_KEEPCAPS || option == PR_SET_SECUREBITS;
}

/* Prepares for the end of the swap, since only root may trace a process that is not dumpable. */
static void prepare_for_no_tracer(void)
{
    const struct reentry_guard guard = reentry_guard_begin();
    if (fork_is_own_process())
        supervisor_prepare_end_of_swap();
    reentry_guard_end(guard);
}

static long confine(const struct asked_call *call)
{
    if (has_withdrawn() || reentry_guard_is_active())
        return make(call);
    const bool is_prctl = call->number == SYS_prctl;
    if (is_prctl && (int)call->a == PR_SET_PTRACER && call->b != 0)
        helper_note_other_tracer();
    if (is_prctl && (int)call->a == PR_SET_DUMPABLE && call->b == 0 && RAW(SYS_geteuid) != 0)
        prepare_for_no_tracer();
    if (is_prctl && (int)call->a == PR_SET_SECCOMP &&
        (call->b == SECCOMP_MODE_STRICT || call->b == SECCOMP_MODE_FILTER))
        return install_filter(call, call->b == SECCOMP_MODE_STRICT);
    if (call->number == SYS_seccomp && (unsigned)call->a <= SECCOMP_SET_MODE_FILTER)
        return install_filter(call, (unsigned)call->a == SECCOMP_SET_MODE_STRICT);
    if (call->number == SYS_unshare || call->number == SYS_setns)
        return change_namespace(call);
    return changes_capabilities(call) ? make_without_our_threads(call) : make(call);
}

long confining_syscall(long number, long a, long b, long c, long d, long e)
{
    return confine(&(struct asked_call){number, a, b, c, d, e, false, NULL});
}

/* It takes as many words as the kernel could want, however many were passed. */
EXPORTED int exported_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

/* No header declares it. */
EXPORTED int capset(void *header, const void *sets);

int exported_prctl(int option, long a, long b, long c, long d)
{
    return (int)confine(&(struct asked_call){SYS_prctl, option, a, b, c, d, true, NULL});
}

int capset(void *header, const void *sets)
{
    plain_call *const next = NEXT_AS(plain_call, capset);
    return (int)confine(
        &(struct asked_call){SYS_capset, (long)header, (long)sets, .function = next});
}

EXPORTED int unshare(int flags)
{
    plain_call *const next = NEXT_AS(plain_call, unshare);
    return (int)confine(&(struct asked_call){SYS_unshare, flags, .function = next});
}

EXPORTED int setns(int fd, int kind)
{
    plain_call *const next = NEXT_AS(plain_call, setns);
    return (int)confine(&(struct asked_call){SYS_setns, fd, kind, .function = next});
}
