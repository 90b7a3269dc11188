#include "shim/pause/internal.h"

#include "shim/os/proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define STACK_BYTES (256 * KIB)
/* The first thread has this much at the foot of that stack, and an added one as much above it. */
#define SMALL_STACK_BYTES (32 * KIB)
#define HELPER_THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define WAKE_SIGNAL SIGUSR1
#define PUT_OFF_MOST_NS (2 * SECOND_NS)

enum { SIGNAL_SET_BYTES = 8 };

/*
 * glibc's other name for clone(). The usual one may lead to a wrapper of the program's, which would
 * take libc's locks in the helper, or on a thread of ours while the program forks.
 */
__typeof__(clone) __clone;

static struct {
    _Atomic pid_t pid;
    pid_t program;
    pid_t parent;
    void (*run)(void);
    char *stack;
    atomic_bool must_stop;
    atomic_bool puts_off_stop;
} helper;

/* Closes every descriptor, or a reader of the program's pipes would wait for the helper too. */
static bool close_everything(void)
{
    return RAW(SYSCALL_CLOSE_RANGE, 0, UINT_MAX) == 0 || kernel_close_each_descriptor();
}

/* Looks for the supervisor, since after a change of user its death may send us no signal. */
static void exit_if_orphaned(void)
{
    if (RAW(SYS_tgkill, helper.program, helper.parent, 0) == -ESRCH)
        RAW(SYS_exit_group, 0);
}

static int second_thread(void *unused)
{
    (void)unused;
    RAW(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    exit_if_orphaned();
    helper.run();
    return (int)RAW(SYS_exit_group, 0);
}

/* Starts a second thread and exits. The process then shows no RSS, so none is counted twice. */
static int first_thread(void *unused)
{
    (void)unused;
    const long default_action[4] = {(long)SIG_DFL};
    RAW(SYS_prctl, PR_SET_NAME, HELPER_NAME);
    RAW(SYS_setsid);
    RAW(SYS_setrlimit, RLIMIT_CORE, &(struct rlimit){0});
    RAW(SYS_rt_sigaction, SIGCHLD, default_action, NULL, SIGNAL_SET_BYTES);
    /* pthread_sigmask() has left glibc's own two signals open. */
    RAW(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, NULL, SIGNAL_SET_BYTES);
    if (close_everything())
        __clone(second_thread, helper.stack + STACK_BYTES, HELPER_THREAD_FLAGS, NULL);
    return 0;
}

int helper_start(void (*run)(void))
{
    CHECK(!helper_is_caller());
    if (!helper.stack)
        helper.stack = helper_pages_map(STACK_BYTES + SMALL_STACK_BYTES);
    if (!helper.stack)
        return ENOMEM;
    helper.program = (pid_t)RAW(SYS_getpid);
    helper.parent = (pid_t)RAW(SYS_gettid);
    helper.run = run;
    helper.must_stop = helper.puts_off_stop = false;
    const pid_t pid =
        __clone(first_thread, helper.stack + SMALL_STACK_BYTES, CLONE_VM | CLONE_UNTRACED, NULL);
    helper.pid = pid < 0 ? 0 : pid;
    return pid < 0 ? errno : 0;
}

bool helper_add_thread(int (*run)(void *unused))
{
    CHECK(helper_is_caller());
    char *const stack_top = helper.stack + STACK_BYTES + SMALL_STACK_BYTES;
    return __clone(run, stack_top, HELPER_THREAD_FLAGS, NULL) > 0;
}

/* A child that was forked behind our back has a copy of the number, but no helper. */
static pid_t own_helper(void)
{
    const pid_t pid = helper.pid;
    return pid != 0 && RAW(SYS_getpid) == helper.program ? pid : 0;
}

pid_t helper_pid(void)
{
    pid_t pid = own_helper();
    int status = 0;
    const long changed = pid ? RAW(SYS_wait4, pid, &status, __WALL | WNOHANG | WUNTRACED) : 0;
    if (changed == 0)
        return pid;
    /* A program may stop all of its children, and would then wait for this one's answer. */
    if (changed == pid && WIFSTOPPED(status)) {
        RAW(SYS_kill, pid, SIGCONT);
        return pid;
    }
    atomic_compare_exchange_strong(&helper.pid, &pid, 0);
    return 0;
}

bool helper_is(pid_t child)
{
    return child > 0 && child == helper.pid && child == own_helper();
}

void helper_wake(void)
{
    const pid_t pid = helper_pid();
    if (pid != 0)
        RAW(SYS_kill, pid, WAKE_SIGNAL);
}

void helper_stop(void)
{
    if (own_helper() == 0)
        return;
    const struct timespec moment = clock_timespec(MILLISECOND_NS / 10);
    const uint64_t end_ns = raw_now_ns() + PUT_OFF_MOST_NS;
    helper.must_stop = true;
    while (helper.puts_off_stop && helper_pid() != 0 && raw_now_ns() < end_ns)
        RAW(SYS_nanosleep, &moment);
    const pid_t pid = helper_pid();
    if (pid == 0 || RAW(SYS_kill, pid, SIGKILL) != 0)
        return;
    while (RAW(SYS_wait4, pid, NULL, __WALL) == -EINTR)
        ;
    helper.pid = 0;
}

void helper_after_fork_in_child(void)
{
    helper.pid = 0;
    helper.stack = NULL;
}

bool helper_is_caller(void)
{
    return helper.stack &&
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)helper.stack < STACK_BYTES;
}

bool helper_put_off_stop(void)
{
    helper.puts_off_stop = true;
    return !helper.must_stop;
}

void helper_allow_stop(void)
{
    helper.puts_off_stop = false;
}

pid_t helper_program(void)
{
    return helper.program;
}

pid_t helper_parent(void)
{
    return helper.parent;
}

void helper_sleep(uint64_t most_ns)
{
    CHECK(helper_is_caller());
    const uint64_t signals = UINT64_C(1) << (SIGCHLD - 1) | UINT64_C(1) << (WAKE_SIGNAL - 1);
    const struct timespec span = clock_timespec(most_ns);
    RAW(SYS_rt_sigtimedwait, &signals, NULL, &span, SIGNAL_SET_BYTES);
    exit_if_orphaned();
}
