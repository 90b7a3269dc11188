/* The helper among the program's children and tracers, and beside other processes. */
#include "pauses.h"

#include <sched.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>

static char **arguments;

static bool is_variant(const char *name)
{
    return strcmp(arguments[2], name) == 0;
}

static pid_t forked(void)
{
    const pid_t child = fork();
    CHECK(child >= 0);
    return child;
}

/* Children */

static bool has_no_child(void)
{
    return syscall(SYS_wait4, -1, NULL, __WALL | WNOHANG, NULL) < 0 && errno == ECHILD;
}

static int exit_with_seven(void *unused)
{
    (void)unused;
    return (int)syscall(SYS_exit, 7);
}

/* Like the helper, it sends no SIGCHLD. */
static pid_t start_clone_child(void)
{
    const pid_t child = clone(exit_with_seven, mapped(MIB) + MIB, 0, NULL);
    CHECK(child > 0);
    return child;
}

static void execs(void)
{
    char *next[] = {arguments[0], "was_execed", "none", NULL};
    start_clone_child();
    be_paused();
    CHECK(helper_of(getpid()) != 0);
    if (is_variant("execvp"))
        execvp(next[0], next);
    if (is_variant("fexecve"))
        fexecve(open(next[0], O_RDONLY), next, environ);
    if (is_variant("raw"))
        syscall(SYS_execve, next[0], next, environ);
    CHECK(false);
}

static void was_execed(void)
{
    int status = 0;
    CHECK(helper_of(getpid()) == 0);
    CHECK(waitpid(-1, &status, __WCLONE) > 0 && WEXITSTATUS(status) == 7 && has_no_child());
    be_paused();
}

static void keeps_its_helper(void)
{
    pid_t child = 0;
    be_paused();
    const pid_t helper = helper_of(getpid());
    CHECK(execl("/nonexistent", "", NULL) != 0);
    CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    CHECK(succeeds(child));
    be_paused();
    CHECK(helper != 0 && helper_of(getpid()) == helper);
}

static pid_t wait_for_any(int options)
{
    siginfo_t news = {0};
    if (is_variant("waitid"))
        return waitid(P_ALL, 0, &news, WEXITED | options) == 0 ? news.si_pid : -1;
    return is_variant("wait4") ? wait4(-1, NULL, options, NULL) : waitpid(-1, NULL, options);
}

static void waits_for_all(void)
{
    be_paused();
    CHECK(wait_for_any(__WALL | WNOHANG) < 0 && errno == ECHILD);
    const pid_t child = forked();
    if (child == 0)
        _exit(0);
    CHECK(wait_for_any(__WCLONE) < 0 && errno == ECHILD && wait_for_any(__WALL) == child);
    const pid_t clone_child = start_clone_child();
    CHECK(wait_for_any(__WALL) == clone_child && wait_for_any(__WALL) < 0 && errno == ECHILD);
}

/* The helper dies while the program waits for another child. */
static void outlives_its_helper(void)
{
    be_paused();
    const pid_t helper = helper_of(getpid());
    CHECK(helper > 0);
    const pid_t child = forked();
    if (child == 0) {
        sleep_ms(50);
        kill(helper, SIGKILL);
        sleep_ms(100);
        _exit(0);
    }
    CHECK(wait_for_any(__WALL) == child);
    be_paused();
}

static void signals_its_children(void)
{
    be_paused();
    sleep_ms(50);
    const pid_t helper = helper_of(getpid());
    CHECK(helper > 0 && kill(helper, (int)strtol(arguments[2], NULL, 10)) == 0);
    be_paused();
}

/* Tracers */

static long attach_to(pid_t tid)
{
    if (is_variant("syscall"))
        return syscall(SYS_ptrace, PTRACE_SEIZE, tid, 0, 0);
    return ptrace(is_variant("attach") ? PTRACE_ATTACH : PTRACE_SEIZE, tid, 0, 0);
}

static void *keep_pausing(void *unused)
{
    pauser.hold_ms = 500;
    pauser_start();
    pause();
    return unused;
}

/* As a crash handler does. The library only wraps ptrace() here, and the pauses are long ones. */
static void is_traced_by_its_child(void)
{
    const pid_t parent = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    const pid_t child = forked();
    if (child == 0) {
        while (status_of(parent, "TracerPid:") == 0)
            sleep_ms(1);
        errno = 0;
        CHECK(attach_to(parent) == 0 && errno == 0);
        CHECK(attach_to(parent) != 0 && errno == EPERM);
        CHECK(attach_to(getpid()) != 0 && errno == EPERM);
        if (is_variant("attach"))
            CHECK(waitpid(parent, NULL, __WALL) == parent &&
                  ptrace(PTRACE_DETACH, parent, 0, 0) == 0);
        _exit(0);
    }
    start_thread(keep_pausing, NULL);
    CHECK(succeeds(child));
}

/* Strict mode forbids even the clock that a stamp reads. */
static void confines_itself(void)
{
    int ends[2];
    char byte = 0;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    set_timeouts(ends[0], LONG_MS);
    need(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    syscall(SYS_exit, write(ends[0], &byte, 1) != 1 || read(ends[1], &byte, 1) != 1);
}

/* Strangers */

/* Its number turns up in the list of threads, as that of a thread that has just ended could. */
static void lists_a_stranger(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    const pid_t stranger = forked();
    if (stranger == 0) {
        struct epoll_event event = {.events = EPOLLIN};
        const int poller = epoll_create1(0);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        CHECK(close(ends[1]) == 0 && epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event) == 0);
        _exit(epoll_wait(poller, &event, 1, -1) != 1);
    }
    char path[64];
    char call[256] = "";
    snprintf(path, sizeof path, "/proc/%d/syscall", stranger);
    for (; strtol(call, NULL, 10) != SYS_epoll_wait; sleep_ms(1))
        read_text(path, call, sizeof call);
    see_pauses();
    const long sleeps = status_of(stranger, "voluntary_ctxt_switches:");
    pauser.stranger = stranger;
    while (pauser_is_running() && status_of(stranger, "voluntary_ctxt_switches:") == sleeps)
        sleep_ms(1);
    CHECK(status_of(stranger, "voluntary_ctxt_switches:") == sleeps);
    CHECK(status_of(stranger, "TracerPid:") == 0);
    see_pauses();
    CHECK(close(ends[1]) == 0 && succeeds(stranger));
}

static void ignore(int signal)
{
    (void)signal;
}

static void fails_a_check(void)
{
    handle(SIGABRT, ignore, 0);
    see_pauses();
    pauser.fails_check = true;
    while (pauser_is_running())
        sleep_ms(1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(execs),
                                                SCENARIO(was_execed),
                                                SCENARIO(keeps_its_helper),
                                                SCENARIO(waits_for_all),
                                                SCENARIO(outlives_its_helper),
                                                SCENARIO(signals_its_children),
                                                SCENARIO(is_traced_by_its_child),
                                                SCENARIO(lists_a_stranger),
                                                SCENARIO(fails_a_check),
                                                SCENARIO(confines_itself),
                                                {0}};
    CHECK(argc == 3);
    arguments = argv;
    return run_scenario(scenarios, argc, argv);
}
