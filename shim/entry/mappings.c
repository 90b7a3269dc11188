/* Calls that could tell swapped memory from anonymous memory, or that bear on the pause. */
#include "planner/bytes.h"
#include "shim/entry/exported.h"
#include "shim/entry/libuv.h"
#include "shim/entry/madvise.h"
#include "shim/entry/next.h"
#include "shim/os/clock.h"
#include "shim/os/newer_linux.h"
#include "shim/os/pages.h"
#include "shim/os/reentry_guard.h"
#include "shim/pager/pin.h"
#include "shim/record/attribution.h"
#include "shim/spill/pool.h"
#include "shim/spill/pool_gate.h"
#include "shim/swap/as_anonymous.h"
#include "shim/swap/obstacles.h"
#include "shim/swap/sponsor.h"
#include "shim/swap/survey.h"
#include "shim/swap/swapped.h"
#include "shim/swap/watcher.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static int protect(range_call *call, void *start, size_t bytes, int protection)
{
    const bool is_in_pool = pool_touching(start, bytes) != NULL;
    if (is_in_pool) /* a fork that freezes the pool goes by the protections that it has read */
        pool_gate_enter(VISIT_BRIEF);
    const int result = anonymous_mprotect(call, start, bytes, protection);
    if (is_in_pool)
        pool_gate_leave(VISIT_BRIEF);
    return result;
}

EXPORTED int mprotect(void *start, size_t bytes, int protection)
{
    return protect(next.mprotect, start, bytes, protection);
}

/* A filter may kill a process that starts another, and the program never meant to start one. */
static void note_filter(void)
{
    sponsor_note_filter();
    attribution_stop();
}

static void note_prctl(long option, long argument)
{
    if (option == PR_SET_PTRACER && argument != 0)
        sponsor_note_tracer();
    if (option == PR_SET_SECCOMP)
        note_filter();
}

/* These two take as many words as the kernel could want, however many were passed. */
EXPORTED int exported_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
EXPORTED long exported_syscall(long number, long a, long b, long c, long d, long e,
                               long f) __asm__("syscall");

int exported_prctl(int option, long a, long b, long c, long d)
{
    note_prctl(option, a);
    return next.prctl(option, a, b, c, d);
}

static __attribute__((noinline)) long wrapped_syscall(long number, long a, long b, long c, long d,
                                                      long e)
{
    /* Under the guard, it is another library's madvise() that ours has passed the call on to. */
    if (number == SYS_madvise && c == MADV_DONTNEED && is_spilled((void *)a, (size_t)b) &&
        !reentry_guard_is_active())
        return program_madvise(kernel_madvise, (void *)a, (size_t)b, (int)c);
    /* The pager advises by this call, and its threads must not open files to look at the areas. */
    if (number == SYS_madvise && pool_holds((void *)a, (size_t)b))
        return kernel_madvise((void *)a, (size_t)b, (int)c);
    if (number == SYS_madvise)
        return anonymous_madvise(kernel_madvise, (void *)a, (size_t)b, (int)c);
    if (number == SYS_mprotect)
        return protect(kernel_mprotect, (void *)a, (size_t)b, (int)c);
    return (long)anonymous_mremap(
        kernel_mremap, (struct remapping){(void *)a, (size_t)b, (size_t)c, (int)d, (void *)e});
}

/* A tail call, since a child of clone() may come back on another stack. */
__attribute__((no_sanitize_address)) KEEPS_TAIL_CALLS long
exported_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_madvise || number == SYS_mprotect || number == SYS_mremap)
        return wrapped_syscall(number, a, b, c, d, e);
    if (number == SYS_prctl)
        note_prctl(a, b);
    if (number == SYS_seccomp)
        note_filter();
    if (number == SYSCALL_IO_URING_SETUP && libuv_declines_ring((unsigned)a, CALLER))
        return -1;
    if (number == SYSCALL_IO_URING_SETUP)
        obstacle_note(OBSTACLE_ASYNC_IO);
    TAIL_CALL return next.syscall(number, a, b, c, d, e, f);
}

/* glibc takes the main stack to end where its highest area does. */
EXPORTED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    const int error = next_pthread_getattr_np()(thread, attributes);
    const struct stack_extent stack = survey_main_stack();
    void *lowest = NULL;
    size_t bytes = 0;
    struct rlimit limit;
    if (error || !anything_was_swapped() || getrlimit(RLIMIT_STACK, &limit) != 0 ||
        pthread_attr_getstack(attributes, &lowest, &bytes) != 0)
        return error;
    const uintptr_t top = (uintptr_t)lowest + bytes;
    if (top > stack.top || top < stack.highest_start)
        return 0;
    bytes = min_u64(round_down(sub_u64(limit.rlim_cur, stack.top - top), page_bytes()),
                    top - stack.floor);
    (void)pthread_attr_setstack(attributes, (void *)(top - bytes), bytes);
    return 0;
}

/* The kernel refuses some namespaces to a process with several threads, and ours must not count. */
static int call_alone(int (*call)(int, int), int first, int second)
{
    const int saved_errno = errno;
    int result = call(first, second);
    if (result == 0 || (errno != EINVAL && errno != EUSERS))
        return result;
    struct reentry_guard guard = reentry_guard_begin();
    if (watcher_suspend()) {
        /* A thread that has been joined takes a moment more to leave the kernel's list. */
        for (int tries = 0; tries < 50 && (result = call(first, second)) != 0; tries++) {
            guard.saved_errno = errno;
            clock_sleep_ns(MILLISECOND_NS);
        }
        guard.saved_errno = result == 0 ? saved_errno : guard.saved_errno;
        watcher_resume();
    }
    reentry_guard_end(guard);
    return result;
}

static int kernel_unshare(int flags, int unused)
{
    (void)unused;
    return (int)next.syscall(SYS_unshare, flags, 0, 0, 0, 0, 0);
}

static int kernel_setns(int fd, int kind)
{
    return (int)next.syscall(SYS_setns, fd, kind, 0, 0, 0, 0);
}

EXPORTED int unshare(int flags)
{
    return call_alone(kernel_unshare, flags, 0);
}

EXPORTED int setns(int fd, int kind)
{
    return call_alone(kernel_setns, fd, kind);
}
