#include "tools/cli/internal.h"

#include "shim/os/os.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ANSWER_WAIT_MS = 2000,
    /* Under a lower `ulimit -u`, the program may need every process that it is allowed. */
    LEAST_ALLOWED_PROCESSES = 256
};

static struct witness {
    pid_t pid; /* 0 if there is none */
    int socket;
    unsigned unanswered;
} witnesses[WITNESSES];

struct sighting {
    uint64_t count, last_ns;
};

/* `pkill spillway` must not reach a witness. The arguments lie one after another. */
static void take_own_name(char *const *program_arguments)
{
    char *const *last = program_arguments;
    while (last[1])
        last++;
    char *const start = program_invocation_name;
    const size_t bytes = *last > start ? (size_t)(strchr(*last, '\0') - start) : strlen(start);
    strncpy(start, WITNESS_NAME, bytes);
    prctl(PR_SET_NAME, WITNESS_NAME);
    prctl(PR_SET_DUMPABLE, 0); /* which hides the file that it runs */
}

static void close_all_but(int kept)
{
    DIR *entries = opendir("/proc/self/fd");
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != kept && fd != dirfd(entries))
            close(fd);
    }
    if (entries)
        closedir(entries);
}

static bool answer(struct sighting *seen, const struct received_signal *received)
{
    const bool has_seen = seen->count > 0 && seen->last_ns >= received->since_ns;
    const bool may_be_merged = received->is_last && received->number < SIGRTMIN;
    seen->count = has_seen && !may_be_merged ? seen->count - 1 : 0;
    return has_seen;
}

static _Noreturn void keep_watch(int socket, pid_t program)
{
    static struct sighting sightings[NSIG];
    sigset_t all;
    sigfillset(&all);
    struct pollfd sources[] = {{socket, POLLIN, 0}, {signalfd(-1, &all, SFD_NONBLOCK), POLLIN, 0}};
    while (poll(sources, 2, -1) >= 0 || errno == EINTR) {
        for (struct signalfd_siginfo info; read(sources[1].fd, &info, sizeof info) > 0;) {
            struct sighting *seen = &sightings[info.ssi_signo % NSIG];
            const pid_t sender = (pid_t)info.ssi_pid;
            if (info.ssi_code > 0 || sender == program || sender == getppid())
                continue;
            const uint64_t now_ns = clock_now_ns();
            *seen =
                (struct sighting){now_ns - seen->last_ns < SECOND_NS ? seen->count + 1 : 1, now_ns};
        }
        struct received_signal received;
        if (!sources[0].revents)
            continue;
        if (read(socket, &received, sizeof received) != sizeof received)
            break;
        const bool has_seen = answer(&sightings[received.number % NSIG], &received);
        send(socket, &has_seen, sizeof has_seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

static struct witness start_one(pid_t program, char *const *arguments)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){0};
    const pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]);
        take_own_name(arguments);
        close_all_but(ends[1]);
        /* This first answer only says that it is ready. */
        send(ends[1], &(bool){false}, sizeof(bool), MSG_NOSIGNAL);
        keep_watch(ends[1], program);
    }
    close(ends[1]);
    if (pid > 0)
        return (struct witness){pid, ends[0], 1};
    close(ends[0]);
    return (struct witness){0};
}

/* Gives the last of the answers that it owes, or false if they do not come in time. */
static bool await_answers(struct witness *witness)
{
    bool has_seen = false;
    for (; witness->unanswered > 0; witness->unanswered--)
        if (poll(&(struct pollfd){witness->socket, POLLIN, 0}, 1, ANSWER_WAIT_MS) != 1 ||
            read(witness->socket, &has_seen, sizeof has_seen) != sizeof has_seen)
            return false;
    return has_seen;
}

void witnesses_start(pid_t program, char *const *arguments)
{
    struct rlimit processes;
    if (getrlimit(RLIMIT_NPROC, &processes) == 0 && processes.rlim_cur < LEAST_ALLOWED_PROCESSES)
        return;
    witnesses[INSIDE_GROUP] = start_one(program, arguments);
    witnesses[OUTSIDE_GROUP] = start_one(program, arguments);
    if (witnesses[OUTSIDE_GROUP].pid > 0)
        setpgid(witnesses[OUTSIDE_GROUP].pid, 0);
    for (struct witness *witness = witnesses; witness < witnesses + WITNESSES; witness++)
        await_answers(witness);
}

bool witnesses_saw(pid_t program, struct received_signal received)
{
    struct witness *witness =
        &witnesses[getpgid(program) == getpgrp() ? INSIDE_GROUP : OUTSIDE_GROUP];
    siginfo_t stop = {.si_signo = 0};
    if (witness->pid == 0)
        return false;
    /* The whole job was stopped, and then perhaps only this process was continued. */
    if (waitid(P_PID, (id_t)witness->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_signo != 0)
        kill(witness->pid, SIGCONT);
    if (send(witness->socket, &received, sizeof received, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return false;
    witness->unanswered++;
    return await_answers(witness);
}

void witnesses_stop(void)
{
    for (struct witness *witness = witnesses; witness < witnesses + WITNESSES; witness++) {
        if (witness->pid == 0)
            continue;
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
        close(witness->socket);
        *witness = (struct witness){0};
    }
}
