/* What a program could notice of a pause, or do to prevent one. */
#include "pressure.h"
#include "shim/os/raw.h"

#include <dlfcn.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sched.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define MESSAGE_BYTES MIB
enum { LONG_S = 600 };

static char **arguments;
static int ends[2];
static atomic_int handled;
static atomic_bool is_over;

static bool is_variant(const char *name)
{
    return strcmp(arguments[2], name) == 0;
}

static void count_signal(int signal)
{
    (void)signal;
    handled++;
}

static void connect_ends(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
}

static void set_socket_timeout(long ms)
{
    const struct timeval span = {ms / 1000, ms % 1000 * 1000};
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &span, sizeof span) == 0);
}

static void *keep_pressing(void *unused)
{
    while (!is_over)
        press();
    return unused;
}

/* Waiting */

static int semaphore;

/* 1 once wake() has been called, 0 at the timeout, or -1. */
static long wait_in_call(long ms)
{
    const struct timespec span = {ms / 1000, ms % 1000 * 1000000};
    struct epoll_event event = {.events = EPOLLIN};
    const int poller = epoll_create1(0);
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event) == 0);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR2);
    set_socket_timeout(ms);
    long result = -1;
    if (is_variant("epoll_wait"))
        result = epoll_wait(poller, &event, 1, (int)ms);
    else if (is_variant("epoll_pwait"))
        result = epoll_pwait(poller, &event, 1, (int)ms, &wanted);
    else if (is_variant("poll"))
        result = poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, (int)ms);
    else if (is_variant("recv"))
        result = recv(ends[0], &(char){0}, 1, 0);
    else if (is_variant("sigtimedwait"))
        result = sigtimedwait(&wanted, NULL, &span) == SIGUSR2 ? 1 : -1;
    else if (is_variant("semtimedop"))
        result = semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &span) == 0 ? 1 : -1;
    return result < 0 && errno == EAGAIN ? 0 : result;
}

static void prepare_waiting(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    connect_ends();
    semaphore = is_variant("semtimedop") ? semget(IPC_PRIVATE, 1, 0600) : -1;
}

static void wake(void)
{
    CHECK(write(ends[1], "", 1) == 1 && kill(getpid(), SIGUSR2) == 0);
    semop(semaphore, &(struct sembuf){0, 1, 0}, 1);
}

static void *wait_long(void *unused)
{
    (void)unused;
    const long result = wait_in_call(LONG_S * 1000L);
    return (void *)(result < 0 ? -(long)errno : result);
}

static void check_wait_ends_with(pthread_t waiter, long expected)
{
    const long result = (long)join(waiter);
    semctl(semaphore, 0, IPC_RMID);
    CHECK(result == expected);
}

static pthread_t paused_in(void *(*run)(void *))
{
    const pthread_t thread = start_thread(run, NULL);
    sleep_ms(20);
    be_paused();
    return thread;
}

static void waits(void)
{
    prepare_waiting();
    const pthread_t waiter = paused_in(wait_long);
    wake();
    check_wait_ends_with(waiter, 1);
}

/* The pauses come more often than the timeout, and go on until it has passed. */
static void times_out(void)
{
    prepare_waiting();
    be_paused();
    const pthread_t presser = start_thread(keep_pressing, NULL);
    const long result = wait_in_call(700);
    is_over = true;
    join(presser);
    semctl(semaphore, 0, IPC_RMID);
    CHECK(result == 0);
}

/* A signal that comes just before a call would not end it, so signals are sent until one does. */
static void *interrupt(pthread_t thread)
{
    void *result = NULL;
    handle(SIGUSR1, count_signal, SA_RESTART);
    while (pthread_tryjoin_np(thread, &result) != 0) {
        pthread_kill(thread, SIGUSR1);
        sleep_ms(20);
    }
    CHECK(handled > 0);
    return result;
}

static void wait_is_interrupted(void)
{
    prepare_waiting();
    const long result = (long)interrupt(paused_in(wait_long));
    semctl(semaphore, 0, IPC_RMID);
    CHECK(result == -EINTR);
}

/* Transfers */

static char *message;

static void *transfer(void *unused)
{
    (void)unused;
    struct iovec parts[] = {{message, 100},
                            {message + 100, 0},
                            {message + 100, MIB / 2 - 100},
                            {message + MIB / 2, MIB / 2}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = 4};
    const int fd = ends[1];
    if (is_variant("writev"))
        return (void *)writev(fd, parts, 4);
    if (is_variant("send"))
        return (void *)send(fd, message, MESSAGE_BYTES, 0);
    if (is_variant("sendmsg"))
        return (void *)sendmsg(fd, &header, 0);
    if (is_variant("recv"))
        return (void *)recv(fd, message, MESSAGE_BYTES, MSG_WAITALL);
    if (is_variant("recvmsg"))
        return (void *)recvmsg(fd, &header, MSG_WAITALL);
    if (!is_variant("sendfile"))
        return (void *)write(fd, message, MESSAGE_BYTES);
    const int file = memfd_create("message", 0);
    CHECK(write(file, message, MESSAGE_BYTES) == MESSAGE_BYTES);
    return (void *)sendfile(fd, file, &(off_t){0}, MESSAGE_BYTES);
}

static void *transfer_and_close(void *unused)
{
    void *result = transfer(unused);
    close(ends[1]);
    return result;
}

static void prepare_sending(void)
{
    message = fill(mapped(MESSAGE_BYTES), MESSAGE_BYTES, 7);
    if (is_variant("write") || is_variant("writev"))
        CHECK(pipe(ends) == 0);
    else
        connect_ends();
}

static void sends_everything(void)
{
    prepare_sending();
    const pthread_t sender = paused_in(transfer_and_close);
    char *got = mapped(2 * MESSAGE_BYTES);
    FILE *stream = fdopen(ends[0], "r");
    CHECK(fread(got, 1, 300 * KIB, stream) == 300 * KIB);
    be_paused();
    CHECK(fread(got + 300 * KIB, 1, MESSAGE_BYTES, stream) == MESSAGE_BYTES - 300 * KIB);
    CHECK((size_t)join(sender) == MESSAGE_BYTES && holds(got, MESSAGE_BYTES, 7));
}

static void receives_everything(void)
{
    connect_ends();
    message = fill(mapped(MESSAGE_BYTES), MESSAGE_BYTES, 3);
    const char *sent = fill(mapped(MESSAGE_BYTES), MESSAGE_BYTES, 7);
    CHECK(write(ends[0], sent, 10) == 10);
    const pthread_t receiver = paused_in(transfer_and_close);
    CHECK(write(ends[0], sent + 10, 600 * KIB) == 600 * KIB);
    press_out(message, MESSAGE_BYTES);
    const size_t left = MESSAGE_BYTES - 600 * KIB - 10;
    CHECK(write(ends[0], sent + MESSAGE_BYTES - left, left) == (ssize_t)left);
    CHECK((size_t)join(receiver) == MESSAGE_BYTES && holds(message, MESSAGE_BYTES, 7));
}

static void transfer_is_interrupted(void)
{
    prepare_sending();
    const long sent = (long)interrupt(paused_in(transfer_and_close));
    CHECK(sent > 0 && sent < (long)MESSAGE_BYTES);
    CHECK(fread(mapped(MIB), 1, MIB, fdopen(ends[0], "r")) == (size_t)sent);
}

static void fills_buffers(void)
{
    const int zeroes = open("/dev/zero", O_RDONLY);
    char *buffer = mapped(4 * MIB);
    be_paused();
    const pthread_t presser = start_thread(keep_pressing, NULL);
    for (int i = 0; i < 60; i++)
        CHECK(getrandom(buffer, 4 * MIB, 0) == 4 * MIB && read(zeroes, buffer, 4 * MIB) == 4 * MIB);
    is_over = true;
    join(presser);
}

static void note_cleanup(void *unused)
{
    (void)unused;
    handled++;
}

/* Built with -fexceptions, the cleanup runs only if the stack can be unwound through the call. */
static void *block_until_cancelled(void *unused)
{
    pthread_cleanup_push(note_cleanup, NULL);
    if (is_variant("write"))
        transfer(NULL);
    else
        wait_long(NULL);
    pthread_testcancel();
    pthread_cleanup_pop(0);
    return unused;
}

static void is_cancelled(void)
{
    prepare_waiting();
    prepare_sending();
    const pthread_t thread = paused_in(block_until_cancelled);
    CHECK(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED && handled == 1);
}

/* Signals, and other processes */

static void sees_no_child(void)
{
    handle(SIGCHLD, count_signal, 0);
    CHECK(pipe(ends) == 0);
    be_paused();
    CHECK(handled == 0 && wait(NULL) < 0 && errno == ECHILD);
    CHECK(close(ends[1]) == 0 && read(ends[0], &(char){0}, 1) == 0);
}

static void takes_every_signal(void)
{
    enum { SIGNALS = 2000 };
    handle(SIGRTMIN, count_signal, SA_RESTART);
    const pid_t parent = getpid();
    const pid_t child = fork();
    for (int sent = 0; child == 0; usleep(300)) {
        sent += sigqueue(parent, SIGRTMIN, (union sigval){0}) == 0;
        if (sent == SIGNALS)
            _exit(0);
    }
    const pthread_t presser = start_thread(keep_pressing, NULL);
    be_paused();
    CHECK(succeeds(child));
    is_over = true;
    join(presser);
    sleep_ms(1);
    CHECK(handled == SIGNALS);
}

/* The child must not count while it is stopped, even though pauses come and go. */
static void stops_and_continues(void)
{
    atomic_long *count = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t program = fork();
    CHECK(program >= 0); /* kill(-1) would reach every process of the user */
    if (program == 0) {
        be_paused();
        start_thread(keep_pressing, NULL);
        while (++*count > 0)
            usleep(100);
        exit(0);
    }
    for (int i = 0; i < 30; i++) {
        int status = 0;
        for (const long before = *count; *count < before + 20 + i;)
            sleep_ms(1);
        CHECK(kill(program, SIGSTOP) == 0 && waitpid(program, &status, WUNTRACED) == program);
        const long at_stop = *count;
        sleep_ms(15);
        CHECK(WIFSTOPPED(status) && *count == at_stop && kill(program, SIGCONT) == 0);
    }
    *count = -1000;
    CHECK(succeeds(program));
}

static void helper_shows_no_memory(void)
{
    char path[64];
    char text[128];
    be_paused();
    snprintf(path, sizeof path, "/proc/%d/statm", helper_of(getpid()));
    read_text(path, text, sizeof text);
    CHECK(strncmp(text, "0 0 ", 4) == 0);
}

static void *exec_next(void *unused)
{
    char left[24];
    snprintf(left, sizeof left, "%ld", strtol(arguments[2], NULL, 10) - 1);
    CHECK(execl("/proc/self/exe", arguments[0], arguments[1], left, NULL) == 0);
    return unused;
}

static void execs(void)
{
    const long left = strtol(arguments[2], NULL, 10);
    be_paused();
    if (left == 0)
        return;
    start_thread(keep_pressing, NULL);
    sleep_ms(60 + left * 7);
    if (left % 2)
        join(start_thread(exec_next, NULL));
    exec_next(NULL);
}

static int write_while_borrowing(void *data)
{
    for (uint64_t round = 0; round < 150; round++) {
        fill(data, 4 * MIB, round);
        sleep_ms(4);
        CHECK(holds(data, 4 * MIB, round));
    }
    return 0;
}

/* No pause can stop the child, so nothing may be moved while it runs. */
static void vforks(void)
{
    char *data = swapped(4 * MIB, 1);
    const pthread_t presser = start_thread(keep_pressing, NULL);
    CHECK(succeeds(
        clone(write_while_borrowing, mapped(MIB) + MIB, CLONE_VM | CLONE_VFORK | SIGCHLD, data)));
    is_over = true;
    join(presser);
    be_paused();
}

static void *work_alone(void *unused)
{
    sleep_ms(20);
    be_paused();
    puts("done");
    return unused;
}

static void main_thread_leaves(void)
{
    if (is_variant("late"))
        be_paused();
    start_thread(work_alone, NULL);
    pthread_exit(NULL);
}

static void *start_threads(void *unused)
{
    while (!is_over)
        join(start_thread(opaque, NULL));
    return unused;
}

static void threads_come_and_go(void)
{
    const pthread_t starter = start_thread(start_threads, NULL);
    for (int i = 0; i < 3; i++)
        be_paused();
    is_over = true;
    join(starter);
}

static void *allocate_and_load(void *unused)
{
    while (!is_over) {
        free(filled(100 * KIB, 1));
        dlclose(dlopen("libm.so.6", RTLD_NOW));
    }
    return unused;
}

static void threads_hold_locks(void)
{
    const pthread_t holder = start_thread(allocate_and_load, NULL);
    for (int i = 0; i < 3; i++)
        be_paused();
    is_over = true;
    join(holder);
}

static void unshares(void)
{
    if (is_variant("late"))
        be_paused();
    /* It changes nothing, but the kernel refuses it to a process with two threads. */
    CHECK(unshare(CLONE_THREAD) == 0);
    be_paused();
}

/* Obstacles */

static void refuse_call(unsigned number, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    install_filter(code, 4);
}

static void be_traced(void)
{
    const pid_t parent = getpid();
    connect_ends();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() == 0) {
        while (ptrace(PTRACE_SEIZE, parent, 0, 0) != 0)
            sleep_ms(1);
        CHECK(write(ends[1], "", 1) == 1);
        for (int status = 0; waitpid(parent, &status, __WALL) > 0 && WIFSTOPPED(status);)
            ptrace(PTRACE_CONT, parent, 0, WSTOPSIG(status));
        _exit(0);
    }
    CHECK(read(ends[0], &(char){0}, 1) == 1);
}

static void become_nobody(void)
{
    need(getuid() == 0);
    CHECK(setgid(65534) == 0 && setuid(65534) == 0);
}

static void raise_obstacle(void)
{
    if (is_variant("tracer"))
        be_traced();
    else if (is_variant("any_tracer"))
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    else if (is_variant("setuid"))
        become_nobody();
    else if (is_variant("aio"))
        need(syscall(SYS_io_setup, 4, &(aio_context_t){0}) == 0);
    else if (is_variant("io_uring"))
        need(syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0}) >= 0);
    else if (!is_variant("none"))
        CHECK(dlopen(arguments[2], RTLD_NOW) != NULL);
}

/* Nothing more is swapped, what was is still right, and large blocks go to the pools. */
static void meets_obstacle(void)
{
    char *before = getenv("SWAPS_FIRST") ? swapped(4 * MIB, 1) : fill(mapped(4 * MIB), 4 * MIB, 1);
    raise_obstacle();
    char *after = fill(mapped(4 * MIB), 4 * MIB, 2);
    press();
    press();
    sleep_ms(150);
    char *blocks[6];
    for (size_t i = 0; i < 6; i++)
        blocks[i] = filled(LARGE, i);
    for (size_t i = 0; i < 6; i++)
        CHECK(holds(blocks[i], LARGE, i));
    CHECK(swapped_bytes(after, 4 * MIB) == 0 && is_on_disk(blocks[5]));
    CHECK(holds(before, 4 * MIB, 1) && holds(after, 4 * MIB, 2));
    sleep_ms(300);
}

/* Runs meets_obstacle() in a program that has been in the sandbox from its start. */
static void is_sandboxed(void)
{
    if (is_variant("refused"))
        refuse_call(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
    else if (is_variant("killed"))
        refuse_call(SYS_ptrace, SECCOMP_RET_KILL_PROCESS);
    else /* as at a limit on processes; threads are made with clone3() */
        refuse_call(SYS_clone, SECCOMP_RET_ERRNO | EAGAIN);
    CHECK(execl("/proc/self/exe", arguments[0], "meets_obstacle", "none", NULL) == 0);
}

/* Yama may be absent, so a filter stands in for it. It kills us if we name a single tracer. */
static void watches_leave(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_PTRACER, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UINT32_MAX, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    char scope[8];
    read_text("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    need(!is_variant("not_needed") || getuid() == 0 || scope[0] <= '0');
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    /* Past Spillway's wrappers, or it would keep to the filter. */
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    const struct sock_fprog filter = {sizeof code / sizeof *code, code};
    CHECK(RAW(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    if (!is_variant("not_needed"))
        refuse_call(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
    const pid_t child = is_variant("needed") ? fork() : 0;
    if (child == 0)
        CHECK(execl("/proc/self/exe", arguments[0],
                    is_variant("not_needed") ? "be_paused" : "meets_obstacle",
                    is_variant("own") ? "any_tracer" : "none", NULL) == 0);
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
}

static void outruns_the_disk(void)
{
    char *array = opaque(malloc(256 * MIB));
    CHECK(is_on_disk(array));
    for (size_t at = 0; at < 256 * MIB; at += PAGE)
        array[at] = 1;
    opaque(array);
}

/* Small reads into a large buffer need no room. */
static void fits(void)
{
    char *buffer = mapped(256 * MIB);
    char *data = filled(40 * MIB, 1);
    connect_ends();
    for (uint64_t i = 0; i < 20; i++) {
        CHECK(write(ends[1], data, 100) == 100 && read(ends[0], buffer, 256 * MIB) == 100);
        CHECK(holds(fill(data, 40 * MIB, i), 40 * MIB, i));
    }
    CHECK(pread(open(arguments[0], O_RDONLY), buffer, 256 * MIB, 0) > 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(waits),
                                                SCENARIO(times_out),
                                                SCENARIO(wait_is_interrupted),
                                                SCENARIO(sends_everything),
                                                SCENARIO(receives_everything),
                                                SCENARIO(transfer_is_interrupted),
                                                SCENARIO(fills_buffers),
                                                SCENARIO(is_cancelled),
                                                SCENARIO(sees_no_child),
                                                SCENARIO(takes_every_signal),
                                                SCENARIO(stops_and_continues),
                                                SCENARIO(helper_shows_no_memory),
                                                SCENARIO(execs),
                                                SCENARIO(vforks),
                                                SCENARIO(main_thread_leaves),
                                                SCENARIO(threads_come_and_go),
                                                SCENARIO(threads_hold_locks),
                                                SCENARIO(unshares),
                                                SCENARIO(meets_obstacle),
                                                SCENARIO(is_sandboxed),
                                                SCENARIO(watches_leave),
                                                SCENARIO(outruns_the_disk),
                                                SCENARIO(press),
                                                SCENARIO(be_paused),
                                                SCENARIO(fits),
                                                {0}};
    CHECK(argc == 3);
    arguments = argv;
    return run_scenario(scenarios, argc, argv);
}
