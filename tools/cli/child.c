#include "tools/cli/child.h"

#include "config/complaint.h"
#include "shim/os/message.h"
#include "tools/cli/binary.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct timespec tick_period = {.tv_nsec = 250000000};

void child_exec(char **argv)
{
    execvp(argv[0], argv);
    const int error = errno;
    char path[PATH_MAX];
    const bool exists = binary_locate(argv[0], path);
    if (error == ENOENT && exists)
        message("can't run %s: the interpreter or loader that it names is missing.\n"
                "  Fix: check its #! line, also for Windows line ends, or rebuild it on this host.",
                SHOWN(argv[0]));
    else if (error == ENOENT && !strchr(argv[0], '/') && access(argv[0], F_OK) == 0)
        message("can't run %s: it is not in PATH.\n  Fix: write ./%s.", SHOWN(argv[0]),
                SHOWN(argv[0]));
    else
        message("can't run %s: %s.\n  Fix: %s.", SHOWN(argv[0]), error_text(error),
                error == ENOENT   ? "check its name, and PATH"
                : error == EACCES ? "name a program, and make it executable with chmod +x"
                                  : "check that it runs without Spillway");
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

/* The other end must see them close when the program closes them. Files may hold our locks. */
static void release_pipes_and_sockets(void)
{
    DIR *entries = opendir("/proc/self/fd");
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        struct stat status;
        if (entry->d_name[0] != '.' && fd != STDERR_FILENO && fstat(fd, &status) == 0 &&
            (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
            close(fd);
    }
    closedir(entries);
}

pid_t child_start(char **argv)
{
    sigset_t all;
    sigset_t inherited_mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited_mask);
    /* With SIGCHLD ignored, there would be no status to wait for. */
    const sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(EXIT_NOT_STARTED);
        signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        child_exec(argv);
    }
    if (child < 0)
        message("can't start %s: %s.", SHOWN(argv[0]), error_text(errno));
    else
        release_pipes_and_sockets();
    return child;
}

static bool is_job_control_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* False for a signal that the program has had already, or that our own write raised. */
static bool is_for_child(const siginfo_t *info, pid_t child)
{
    const int number = info->si_signo;
    if (info->si_code <= 0)
        return info->si_pid != child && info->si_pid != getpid();
    /* A terminal signals the whole process group, but hangs up on the session's leader alone. */
    if (number == SIGHUP || number == SIGCONT)
        return getsid(0) == getpid();
    return !(number == SIGCHLD || number == SIGINT || number == SIGQUIT || number == SIGWINCH ||
             is_job_control_stop(number));
}

static void pass_on(const siginfo_t *info, pid_t child)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(child, info->si_signo, info->si_value);
    else
        kill(child, info->si_signo);
}

/* Stops until continued, unless the program has moved on. A later SIGCONT cancels the stop. */
static void stop_with(pid_t child, int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    kill(getpid(), number);
    siginfo_t change = {.si_signo = 0};
    waitid(P_PID, (id_t)child, &change, WEXITED | WCONTINUED | WNOHANG | WNOWAIT);
    if (change.si_signo != 0)
        sigtimedwait(&only, NULL, &(struct timespec){0});
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

int child_wait(pid_t child, void (*tick)(void *context), void *context)
{
    sigset_t all;
    sigfillset(&all);
    bool child_stopped = false;
    /* We stop only if asked to: whoever stops the program alone will continue it alone. */
    int stop_asked = 0;
    for (;;) {
        for (int status = 0; waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0;) {
            if (WIFEXITED(status) || WIFSIGNALED(status))
                return status;
            child_stopped = WIFSTOPPED(status);
        }
        if (child_stopped && stop_asked) {
            stop_with(child, stop_asked);
            stop_asked = 0;
        }
        siginfo_t info;
        const int number = sigtimedwait(&all, &info, tick ? &tick_period : NULL);
        if (number > 0 && is_for_child(&info, child))
            pass_on(&info, child);
        if (is_job_control_stop(number) || number == SIGCONT)
            stop_asked = number == SIGCONT ? 0 : number;
        if (number < 0 && tick)
            tick(context);
    }
}

void child_mirror_end(int wait_status)
{
    if (WIFEXITED(wait_status))
        _exit(WEXITSTATUS(wait_status));
    const int number = WTERMSIG(wait_status);
    /* Our core would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    /* A container's first process can't be killed from within. */
    _exit(128 + number);
}
