#include "tools/cli/internal.h"

#include "shim/os/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_NS (SECOND_NS / 4)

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
static void release_pipes_and_sockets(int kept)
{
    DIR *entries = opendir("/proc/self/fd");
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        struct stat status;
        if (entry->d_name[0] != '.' && fd != STDERR_FILENO && fd != kept &&
            fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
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
    /* The program waits for a byte from this, so that the witnesses miss none of its signals. */
    int gate[2] = {-1, -1};
    const bool has_gate = pipe2(gate, O_CLOEXEC) == 0;
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(EXIT_NOT_STARTED);
        close(gate[1]);
        char byte = 0;
        if (has_gate && read(gate[0], &byte, 1) != 1)
            _exit(EXIT_NOT_STARTED);
        close(gate[0]);
        signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        child_exec(argv);
    }
    if (child < 0) {
        message("can't start %s: %s.", SHOWN(argv[0]), error_text(errno));
        close(gate[0]);
    } else {
        release_pipes_and_sockets(gate[1]);
        witnesses_start(child, argv);
        (void)!write(gate[1], "", 1);
    }
    close(gate[1]);
    return child;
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

/* Gives the signal, or -1 if that time has come first. */
static int take_signal(siginfo_t *info, uint64_t until_ns)
{
    sigset_t all;
    sigfillset(&all);
    const struct timespec span = clock_timespec(sub_u64(until_ns, clock_now_ns()));
    return sigtimedwait(&all, info, until_ns == UINT64_MAX ? NULL : &span);
}

int child_wait(pid_t child, void (*tick)(void *context), void *context)
{
    bool child_stopped = false;
    /* We stop only if asked to: whoever stops the program alone will continue it alone. */
    int stop_asked = 0;
    uint64_t stopped_ns = 0; /* until the signals that came during our last stop are all taken */
    for (uint64_t tick_ns = tick ? clock_now_ns() + TICK_NS : UINT64_MAX;;) {
        for (int status = 0; waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0;) {
            if (WIFEXITED(status) || WIFSIGNALED(status)) {
                witnesses_stop();
                return status;
            }
            child_stopped = WIFSTOPPED(status);
        }
        if (child_stopped && stop_asked) {
            relay_settle(child, UINT64_MAX);
            stopped_ns = clock_now_ns();
            stop_with(child, stop_asked);
            stop_asked = 0;
        }
        siginfo_t info;
        const uint64_t due_ns = min_u64(relay_settle(child, clock_now_ns()), tick_ns);
        const int number = take_signal(&info, stopped_ns ? 0 : due_ns);
        if (number > 0)
            relay_take(child, &info, stopped_ns ? stopped_ns : clock_now_ns());
        else
            stopped_ns = 0;
        if (is_job_control_stop(number) || number == SIGCONT)
            stop_asked = number == SIGCONT ? 0 : number;
        if (tick && clock_now_ns() >= tick_ns) {
            tick(context);
            tick_ns = clock_now_ns() + TICK_NS;
        }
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
