/* Cut calls that blocking.c can't make, and what is left of a timeout after a pause. */
#include "pauses.h"

#include <setjmp.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>

static const char *variant;

static bool is_variant(const char *name)
{
    return strcmp(variant, name) == 0;
}

/*
 * A stand-in for FUSE. A seccomp filter hands one kind of call to a server process, and the thread
 * waits for the answer whatever signals come. The server answers the first call as an interrupted
 * one once the thread is traced, and has the kernel carry out the others.
 */

enum { WAITS_KILLABLY = 1 << 5, FIRST_PART = 10 };

static const struct served_call {
    const char *name;
    unsigned number;
    long first_answer;
} served_calls[] = {{"open", SYS_openat, -EINTR},        {"stat", SYS_statx, -EINTR},
                    {"mkdir", SYS_mkdirat, -EINTR},      {"fsync", SYS_fsync, -EINTR},
                    {"close", SYS_close, -EINTR},        {"pread", SYS_pread64, FIRST_PART},
                    {"preadv", SYS_preadv, FIRST_PART},  {"pwrite", SYS_pwrite64, FIRST_PART},
                    {"pwritev", SYS_pwritev, FIRST_PART}};

static const struct served_call *served;
static atomic_int listener;
static atomic_bool is_served;
static atomic_int *calls_seen;

static void serve(void)
{
    for (;;) {
        struct seccomp_notif call = {0};
        CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0);
        struct seccomp_notif_resp answer = {call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        if ((*calls_seen)++ == 0) {
            /* The main thread is the last to be stopped. */
            char path[64];
            char text[512] = "";
            snprintf(path, sizeof path, "/proc/%d/stat", getppid());
            for (; !strstr(text, ") t "); sleep_ms(1))
                read_text(path, text, sizeof text);
            answer = served->first_answer < 0
                         ? (struct seccomp_notif_resp){call.id, .error = (int)served->first_answer}
                         : (struct seccomp_notif_resp){call.id, .val = served->first_answer};
        }
        CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) == 0);
    }
}

static void *make_served_call(void *unused)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, served->number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    static const char stored[] = "....0123456789abcdefghij";
    char text[] = "ABCDEFGHIJKLMNOPQRST";
    struct iovec parts[] = {{text, 4}, {text + 4, 12}, {text + 16, 4}};
    const int fd = open("file", O_RDWR | O_CREAT, 0600);
    CHECK(write(fd, stored, 24) == 24 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            SECCOMP_FILTER_FLAG_NEW_LISTENER | WAITS_KILLABLY,
                            &(struct sock_fprog){COUNT(code), code});
    while (!is_served)
        sleep_ms(1);
    if (is_variant("open"))
        CHECK(openat(AT_FDCWD, "file", O_RDONLY) >= 0);
    if (is_variant("stat"))
        CHECK(statx(AT_FDCWD, "file", 0, STATX_SIZE, &(struct statx){0}) == 0);
    if (is_variant("mkdir"))
        CHECK(mkdirat(AT_FDCWD, "folder", 0700) == 0);
    if (is_variant("fsync"))
        CHECK(fsync(fd) == 0);
    if (is_variant("close"))
        CHECK(close(fd) != 0 && errno == EINTR && *calls_seen == 1);
    /* The server has only claimed to move the first part. */
    if (is_variant("pread") || is_variant("preadv"))
        CHECK((is_variant("pread") ? pread(fd, text, 20, 4) : preadv(fd, parts, 3, 4)) == 20 &&
              strcmp(text, "ABCDEFGHIJabcdefghij") == 0);
    if (is_variant("pwrite") || is_variant("pwritev"))
        CHECK((is_variant("pwrite") ? pwrite(fd, text, 20, 4) : pwritev(fd, parts, 3, 4)) == 20 &&
              pread(fd, text, 20, 4) == 20 && strcmp(text, "0123456789KLMNOPQRST") == 0);
    return unused;
}

static void is_served_by_another(void)
{
    for (served = served_calls; !is_variant(served->name);)
        CHECK(++served < served_calls + COUNT(served_calls));
    calls_seen = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pthread_t thread = start_thread(make_served_call, NULL);
    while (listener == 0)
        sleep_ms(1);
    need(listener > 0);
    const pid_t server = fork();
    CHECK(server >= 0);
    if (server == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        serve();
    is_served = true;
    while (*calls_seen == 0)
        sleep_ms(1);
    see_pauses();
    join(thread);
}

/* These never wait, but look for signals as they go. */
static void copies_files(void)
{
    enum { BYTES = 16 * MIB };
    const int from = memfd_create("from", 0);
    const int into = memfd_create("into", 0);
    CHECK(write(from, fill(mapped(BYTES), BYTES, 5), BYTES) == BYTES);
    see_pauses();
    for (const long before = pauser.pauses; pauser.pauses < before + 20;) {
        off_t offset = 0;
        CHECK(ftruncate(into, 0) == 0 && lseek(into, 0, SEEK_SET) == 0);
        const ssize_t bytes = is_variant("sendfile")
                                  ? sendfile(into, from, &offset, 2UL * BYTES)
                                  : copy_file_range(from, &offset, into, NULL, 2UL * BYTES, 0);
        CHECK(bytes == BYTES && offset == BYTES);
    }
    CHECK(holds(mmap(NULL, BYTES, PROT_READ, MAP_SHARED, into, 0), BYTES, 5));
}

/* Timeouts. What is left of one shows in the arguments of the call that the thread sleeps in. */

enum { WAITED_MS = 1500 };

struct waiter {
    const char *call;
    _Atomic long started_ms;
    _Atomic pid_t tid;
    int semaphore;
};

static _Thread_local struct waiter *waiter;
static _Thread_local int poller;
static _Thread_local sigjmp_buf way_out;

#define IS(name) (strcmp(waiter->call, name) == 0)

/* It has no stamp of its own, and must not take the one of the call before it. */
static void wait_unstamped(void)
{
    waiter->started_ms = now_ms();
    syscall(SYS_epoll_wait, poller, &(struct epoll_event){0}, 1, LONG_MS);
}

static void leave_wait(int signal)
{
    (void)signal;
    if (IS("after longjmp"))
        siglongjmp(way_out, 1);
    wait_unstamped();
}

static void *wait_long(void *argument)
{
    waiter = argument;
    const struct timespec span = span_of(LONG_MS);
    struct epoll_event event;
    char byte = 0;
    struct iovec part = {&byte, 1};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}};
    sigset_t set;
    sigemptyset(&set);
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    const int fd = IS("accept") ? socket(AF_UNIX, SOCK_STREAM, 0) : ends[0];
    if (IS("accept"))
        CHECK(bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) == 0 &&
              listen(fd, 1) == 0);
    stuff(ends[0]);
    set_timeouts(fd, LONG_MS);
    poller = epoll_create1(0);
    waiter->started_ms = now_ms();
    waiter->tid = (pid_t)syscall(SYS_gettid);
    if (sigsetjmp(way_out, 1))
        wait_unstamped();
    if (IS("epoll_wait") || IS("after longjmp") || IS("in a handler"))
        epoll_wait(poller, &event, 1, LONG_MS);
    if (IS("epoll_pwait"))
        epoll_pwait(poller, &event, 1, LONG_MS, &set);
    if (IS("sigtimedwait"))
        sigtimedwait(&set, NULL, &span);
    if (IS("semtimedop"))
        semtimedop(waiter->semaphore, &(struct sembuf){0, -1, 0}, 1, &span);
    if (IS("accept"))
        accept(fd, NULL, NULL);
    if (IS("read"))
        CHECK(read(fd, &byte, 1) == 1);
    if (IS("recv"))
        recv(fd, &byte, 1, 0);
    if (IS("recvmmsg"))
        recvmmsg(fd, &message, 1, 0, NULL);
    if (IS("write"))
        CHECK(write(fd, &byte, 1) == 1);
    if (IS("sendmsg"))
        sendmsg(fd, &message.msg_hdr, 0);
    return NULL;
}

static long left_ms_of(pid_t tid)
{
    for (unsigned long words[6];; sleep_ms(1)) {
        const long number = call_of(tid, words);
        if (number == SYS_epoll_wait || number == SYS_epoll_pwait)
            return (int)words[3];
        if (number == SYS_ppoll || number == SYS_rt_sigtimedwait || number == SYS_semtimedop) {
            const struct timespec *left =
                (const struct timespec *)words[number == SYS_semtimedop ? 3 : 2];
            return left->tv_sec * 1000 + left->tv_nsec / 1000000;
        }
    }
}

static void keeps_timeouts(void)
{
    enum { UNSTAMPED = 2 };
    struct waiter waiters[] = {
        {.call = "after longjmp"}, {.call = "in a handler"}, {.call = "epoll_wait"},
        {.call = "epoll_pwait"},   {.call = "sigtimedwait"}, {.call = "semtimedop"},
        {.call = "accept"},        {.call = "read"},         {.call = "recv"},
        {.call = "recvmmsg"},      {.call = "write"},        {.call = "sendmsg"}};
    const int semaphore = semget(IPC_PRIVATE, 1, 0600);
    need(semaphore >= 0);
    handle(SIGUSR1, leave_wait, 0);
    for (size_t i = 0; i < COUNT(waiters); i++) {
        waiters[i].semaphore = semaphore;
        start_thread(wait_long, &waiters[i]);
        for (unsigned long words[6]; !waiters[i].tid || call_of(waiters[i].tid, words) < 0;)
            sleep_ms(1);
    }
    sleep_ms(WAITED_MS);
    for (size_t i = 0; i < UNSTAMPED; i++)
        syscall(SYS_tgkill, getpid(), waiters[i].tid, SIGUSR1);
    see_pauses();
    for (size_t i = 0; i < COUNT(waiters); i++) {
        const long spent_ms = LONG_MS - left_ms_of(waiters[i].tid);
        if (spent_ms > now_ms() - waiters[i].started_ms + 2)
            printf("%s would end early\n", waiters[i].call);
        if (i >= UNSTAMPED && spent_ms < WAITED_MS)
            printf("%s would end late\n", waiters[i].call);
    }
    semctl(semaphore, 0, IPC_RMID);
    fflush(stdout);
    _exit(0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(is_served_by_another), SCENARIO(copies_files), SCENARIO(keeps_timeouts), {0}};
    CHECK(argc == 3);
    variant = argv[2];
    return run_scenario(scenarios, argc, argv);
}
