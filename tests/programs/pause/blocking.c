/*
 * Blocks a thread in each system call that can wait, has them paused, and lets them go on. It
 * prints what each call returned and what it moved, which must not depend on the pauses.
 */
#include "pauses.h"

#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

#define SENT_BYTES (256 * KIB)
enum { SHORT_MS = 200, RECEIVED_BYTES = 30, CALLERS_MOST = 400, EPOLL_PWAIT2 = 441 };

struct caller {
    char name[80];
    const char *call;
    void (*run)(struct caller *);
    void (*prod)(struct caller *); /* between two rounds of pauses; not enough to end the call */
    void (*release)(struct caller *);
    long timeout_ms; /* if it is SHORT_MS, nobody releases the call */
    int ends[2];     /* the call is made on the first */
    int flags;
    int id;
    pthread_t thread;
    _Atomic pid_t tid; /* once it is about to make its call */
    atomic_bool is_done;
    long started_ms;
    long result;
    uint64_t digest;
    uint64_t peers_digest;
};

static struct caller callers[CALLERS_MOST];
static size_t caller_count;
static char sent[SENT_BYTES];
static int sent_file;

#define IS(name) (strcmp(caller->call, name) == 0)

/* Evaluates `expression` as the call under test. */
#define BLOCK(expression) (begin(caller), keep_result(caller, expression))

static void begin(struct caller *caller)
{
    caller->started_ms = now_ms();
    caller->tid = (pid_t)syscall(SYS_gettid);
}

static void keep_result(struct caller *caller, long result)
{
    caller->result = result < 0 ? -errno : result;
}

static uint64_t digest_of(uint64_t digest, const void *start, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        digest = digest * 31 + ((const unsigned char *)start)[i] + 1;
    return digest;
}

static struct caller *add(const char *call, const char *where, long timeout_ms,
                          void (*run)(struct caller *), void (*release)(struct caller *))
{
    CHECK(caller_count < CALLERS_MOST);
    struct caller *caller = &callers[caller_count++];
    *caller =
        (struct caller){.call = call, .run = run, .release = release, .timeout_ms = timeout_ms};
    snprintf(caller->name, sizeof caller->name, "%s, %s, timeout %ld", call, where, timeout_ms);
    return caller;
}

static int listener_on(int family, int backlog)
{
    const int fd = socket(family, SOCK_STREAM, 0);
    const struct sockaddr_in address = {.sin_family = (sa_family_t)family,
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    /* The kernel picks the port, or the name. */
    CHECK(bind(fd, &address, family == AF_UNIX ? sizeof(sa_family_t) : sizeof address) == 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){32 * KIB}, sizeof(int)) == 0);
    CHECK(listen(fd, backlog) == 0);
    return fd;
}

static int connect_to(int fd, int listener)
{
    struct sockaddr_storage address;
    socklen_t bytes = sizeof address;
    CHECK(getsockname(listener, (struct sockaddr *)&address, &bytes) == 0);
    return connect(fd, (struct sockaddr *)&address, bytes);
}

static void set_terminal(int fd, int least_bytes, int tenths)
{
    struct termios modes;
    CHECK(tcgetattr(fd, &modes) == 0);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = (cc_t)least_bytes;
    modes.c_cc[VTIME] = (cc_t)tenths;
    CHECK(tcsetattr(fd, TCSANOW, &modes) == 0);
}

static void open_ends(struct caller *caller, const char *kind)
{
    int *ends = caller->ends;
    if (strstr(kind, "pipe")) {
        int both[2];
        const bool sends = strstr(kind, "out") != NULL;
        CHECK(pipe(both) == 0);
        ends[0] = both[sends];
        ends[1] = both[!sends];
        return;
    }
    if (strstr(kind, "terminal")) {
        CHECK(openpty(&ends[1], &ends[0], NULL, NULL, NULL) == 0);
        set_terminal(ends[0], 1, 0);
        return;
    }
    if (strstr(kind, "tcp")) {
        const int listener = listener_on(AF_INET, 1);
        ends[0] = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect_to(ends[0], listener) == 0);
        ends[1] = accept(listener, NULL, NULL);
        close(listener);
    } else {
        CHECK(socketpair(AF_UNIX, strstr(kind, "packets") ? SOCK_SEQPACKET : SOCK_STREAM, 0,
                         ends) == 0);
    }
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){16 * KIB}, sizeof(int)) == 0);
    set_timeouts(ends[0], caller->timeout_ms);
}

/* Sending */

static void send_all(struct caller *caller)
{
    const int fd = caller->ends[0];
    struct iovec parts[] = {{sent, 100}, {sent + 100, 0}, {sent + 100, SENT_BYTES - 100}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT(parts)};
    enum { MESSAGES = 32 };
    struct iovec pieces[MESSAGES];
    struct mmsghdr messages[MESSAGES];
    for (size_t i = 0; i < MESSAGES; i++) {
        pieces[i] = (struct iovec){sent + i * (SENT_BYTES / MESSAGES), SENT_BYTES / MESSAGES};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1}};
    }
    off_t offset = 0;
    int source[2];
    if (IS("write"))
        BLOCK(write(fd, sent, SENT_BYTES));
    if (IS("writev"))
        BLOCK(writev(fd, parts, COUNT(parts)));
    if (IS("pwritev2"))
        BLOCK(pwritev2(fd, parts, COUNT(parts), -1, 0));
    if (IS("send"))
        BLOCK(send(fd, sent, SENT_BYTES, 0));
    if (IS("sendmsg"))
        BLOCK(sendmsg(fd, &message, 0));
    if (IS("sendmmsg"))
        BLOCK(sendmmsg(fd, messages, MESSAGES, 0));
    if (IS("sendmmsg of one")) {
        messages[0].msg_hdr = message;
        BLOCK(sendmmsg(fd, messages, 1, 0));
    }
    if (IS("sendfile"))
        BLOCK(sendfile(fd, sent_file, &offset, SENT_BYTES));
    if (IS("splice")) { /* it asks for more than the pipe has, and must not wait for that */
        CHECK(pipe(source) == 0 && fcntl(source[1], F_SETPIPE_SZ, SENT_BYTES) > 0);
        CHECK(write(source[1], sent, SENT_BYTES) == SENT_BYTES);
        BLOCK(splice(source[0], NULL, fd, NULL, 2 * SENT_BYTES, 0));
    }
    caller->digest = (uint64_t)offset;
    for (size_t i = 0; i < MESSAGES; i++)
        caller->digest += messages[i].msg_len;
    close(fd);
}

static bool take_some(struct caller *caller)
{
    char got[16 * KIB];
    const ssize_t bytes = read(caller->ends[1], got, sizeof got);
    for (ssize_t i = 0; i < bytes; i++) /* zeroes are what stuff() wrote */
        caller->peers_digest =
            got[i] ? digest_of(caller->peers_digest, &got[i], 1) : caller->peers_digest;
    return bytes > 0;
}

static void take_a_little(struct caller *caller)
{
    CHECK(take_some(caller));
}

static void take_everything(struct caller *caller)
{
    while (take_some(caller))
        ;
}

static void add_sender(const char *call, const char *kind, long timeout_ms)
{
    struct caller *caller = add(call, kind, timeout_ms, send_all, take_everything);
    caller->prod = take_a_little;
    open_ends(caller, kind);
    if (strstr(kind, "full"))
        stuff(caller->ends[0]);
}

static void add_senders(void)
{
    static const char *const calls[] = {"write",   "writev",   "pwritev2",        "send",
                                        "sendmsg", "sendmmsg", "sendmmsg of one", "sendfile",
                                        "splice"};
    for (size_t i = 0; i < COUNT(calls); i++) {
        add_sender(calls[i], "unix", 0);
        add_sender(calls[i], "tcp", 0);
        add_sender(calls[i], "tcp", LONG_MS);
        add_sender(calls[i], "full unix", LONG_MS);
        add_sender(calls[i], "full unix", SHORT_MS);
        if (i < 3) {
            add_sender(calls[i], "pipe out", 0);
            add_sender(calls[i], "full pipe out", 0);
            add_sender(calls[i], "terminal", 0);
        }
    }
    add_sender("sendmmsg", "packets", 0);
}

/* Receiving: ten bytes may be there at first, five may come between the pauses, and then the rest.
 */

static void receive(struct caller *caller)
{
    const int fd = caller->ends[0];
    const int flags = caller->flags;
    const size_t bytes = flags & MSG_WAITALL ? RECEIVED_BYTES : 60;
    char got[3][64] = {""};
    char control[64];
    struct iovec parts[] = {{got[0], 3}, {got[0] + 3, bytes - 3}, {got[1], 64}, {got[2], 64}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    struct mmsghdr messages[] = {{.msg_hdr = message},
                                 {.msg_hdr = {.msg_iov = &parts[2], .msg_iovlen = 1}},
                                 {.msg_hdr = {.msg_iov = &parts[3], .msg_iovlen = 1}}};
    int sink[2];
    if (IS("read"))
        BLOCK(read(fd, got[0], bytes));
    if (IS("readv"))
        BLOCK(readv(fd, parts, 2));
    if (IS("preadv2"))
        BLOCK(preadv2(fd, parts, 2, -1, 0));
    if (IS("recv"))
        BLOCK(recv(fd, got[0], bytes, flags));
    if (IS("recvmsg with control")) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
    }
    if (IS("recvmsg") || IS("recvmsg with control"))
        BLOCK(recvmsg(fd, &message, flags));
    if (IS("recvmmsg of one") || IS("recvmmsg"))
        BLOCK(recvmmsg(fd, messages, IS("recvmmsg") ? 3 : 1, flags, NULL));
    if (IS("splice") && pipe(sink) == 0)
        BLOCK(splice(fd, NULL, sink[1], NULL, bytes, 0));
    int error = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    caller->digest = digest_of((uint64_t)error + messages[0].msg_len, got, sizeof got);
}

static void give(struct caller *caller, size_t from, size_t end)
{
    CHECK(write(caller->ends[1], sent + from, end - from) == (ssize_t)(end - from));
}

static void give_five(struct caller *caller)
{
    give(caller, 10, 15);
}

static void give_the_rest(struct caller *caller)
{
    give(caller, 15, RECEIVED_BYTES);
}

static void give_five_and_close(struct caller *caller)
{
    give_five(caller);
    close(caller->ends[1]);
}

static struct caller *add_receiver(const char *call, const char *kind, long timeout_ms, int flags)
{
    struct caller *caller = add(call, kind, timeout_ms, receive, give_the_rest);
    caller->flags = flags;
    open_ends(caller, kind);
    if (strstr(kind, "SO_RCVLOWAT"))
        CHECK(setsockopt(caller->ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){20}, sizeof(int)) == 0);
    if (strstr(kind, "terminal"))
        set_terminal(caller->ends[0], strstr(kind, "VMIN") ? 20 : 0,
                     strstr(kind, "VTIME") ? (timeout_ms == SHORT_MS ? SHORT_MS / 100 : 255) : 0);
    if (!strstr(kind, "empty")) {
        give(caller, 0, 10);
        caller->prod = give_five;
    }
    return caller;
}

static void add_receivers(void)
{
    static const char *const calls[] = {
        "read",  "readv", "preadv2", "recv", "recvmsg", "recvmsg with control", "recvmmsg of one",
        "splice"};
    for (size_t i = 0; i < COUNT(calls); i++) {
        add_receiver(calls[i], "empty unix", 0, 0);
        for (long ms = SHORT_MS; ms <= LONG_MS; ms += LONG_MS - SHORT_MS) {
            add_receiver(calls[i], "empty unix", ms, 0);
            add_receiver(calls[i], "empty tcp", ms, 0);
            if (i < 7)
                add_receiver(calls[i], "unix with SO_RCVLOWAT", ms, 0);
            if (i < 3)
                add_receiver(calls[i], "terminal with VMIN and VTIME", ms, 0);
            if (i < 2)
                add_receiver(calls[i], "empty terminal with VTIME", ms, 0);
            if (i >= 3 && i < 7)
                add_receiver(calls[i], "tcp with MSG_WAITALL", ms, MSG_WAITALL);
        }
        if (i < 3) {
            add_receiver(calls[i], "empty pipe in", 0, 0);
            add_receiver(calls[i], "terminal with VMIN", 0, 0);
            add_receiver(calls[i], "tcp with SO_RCVLOWAT", 0, 0);
        }
    }
    add_receiver("recv", "tcp with SO_RCVLOWAT, prodded early", 0, 0);
    add_receiver("recv", "tcp with MSG_PEEK", 0, MSG_WAITALL | MSG_PEEK);
    add_receiver("recv", "unix that closes", 0, MSG_WAITALL)->release = give_five_and_close;
    add_receiver("recvmmsg", "packets", 0, 0);
    add_receiver("recvmmsg", "packets", LONG_MS, 0);
    add_receiver("recvmmsg", "packets", SHORT_MS, 0);
}

/* Waiting. Most of these end when the second end is written to, or the thread gets SIGUSR1. */

static void wait_for_descriptor(struct caller *caller)
{
    const int fd = caller->ends[0];
    const int ms = caller->timeout_ms ? (int)caller->timeout_ms : -1;
    struct timespec span = span_of(ms);
    struct timespec *timeout = ms < 0 ? NULL : &span;
    struct epoll_event event = {.events = EPOLLIN};
    struct pollfd watched = {fd, POLLIN, 0};
    unsigned long set[64] = {0}; /* an fd_set may be too small */
    set[fd / 64] = 1UL << fd % 64;
    sigset_t none;
    sigemptyset(&none);
    const int poller = epoll_create1(0);
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0);
    if (IS("epoll_wait"))
        BLOCK(epoll_wait(poller, &event, 1, ms));
    if (IS("epoll_pwait"))
        BLOCK(epoll_pwait(poller, &event, 1, ms, &none));
    if (IS("epoll_pwait2"))
        BLOCK(syscall(EPOLL_PWAIT2, poller, &event, 1, timeout, NULL, 0));
    if (IS("poll"))
        BLOCK(poll(&watched, 1, ms));
    if (IS("ppoll"))
        BLOCK(ppoll(&watched, 1, timeout, &none));
    if (IS("select"))
        BLOCK(syscall(SYS_select, fd + 1, set, NULL, NULL,
                      timeout ? &(struct timeval){ms / 1000, ms % 1000 * 1000L} : NULL));
    if (IS("pselect"))
        BLOCK(syscall(SYS_pselect6, fd + 1, set, NULL, NULL, timeout, NULL));
}

static void wait_for_signal(struct caller *caller)
{
    const long ms = caller->timeout_ms ? caller->timeout_ms : LONG_MS;
    struct timespec span = span_of(ms);
    const struct timespec *timeout = caller->timeout_ms ? &span : NULL;
    const struct timespec end = span_of(now_ms() + ms + 50);
    sigset_t set;
    sigemptyset(&set);
    if (IS("pause"))
        BLOCK(pause());
    if (IS("sigsuspend"))
        BLOCK(sigsuspend(&set));
    sigaddset(&set, SIGUSR2);
    if (IS("sigtimedwait"))
        BLOCK(sigtimedwait(&set, NULL, timeout));
    if (IS("nanosleep"))
        BLOCK(syscall(SYS_nanosleep, &span, &span));
    if (IS("clock_nanosleep"))
        BLOCK(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL));
    if (IS("futex"))
        BLOCK(syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 0, timeout));
}

static void on_signal(int signal)
{
    (void)signal;
}

/* One that comes just between a pause and the repeated call is handled, and the wait goes on. */
static void interrupt(struct caller *caller)
{
    for (; !caller->is_done; sleep_ms(1))
        syscall(SYS_tgkill, getpid(), caller->tid, SIGUSR1);
}

static void wait_for_ipc(struct caller *caller)
{
    const struct timespec span = span_of(caller->timeout_ms);
    struct {
        long type;
        char text[64];
    } message = {1, ""};
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end = span_of(end.tv_sec * 1000 + end.tv_nsec / 1000000 + 50 +
                  (caller->timeout_ms ? caller->timeout_ms : LONG_MS));
    if (strstr(caller->call, "sem")) {
        need((caller->id = semget(IPC_PRIVATE, 1, 0600)) >= 0);
        struct sembuf take = {0, -1, 0};
        BLOCK(IS("semop") ? syscall(SYS_semop, caller->id, &take, 1)
                          : semtimedop(caller->id, &take, 1, caller->timeout_ms ? &span : NULL));
        semctl(caller->id, 0, IPC_RMID);
    } else if (strstr(caller->call, "msg")) {
        need((caller->id = msgget(IPC_PRIVATE, 0600)) >= 0);
        while (IS("msgsnd") && msgsnd(caller->id, &message, sizeof message.text, IPC_NOWAIT) == 0)
            ;
        BLOCK(IS("msgsnd") ? msgsnd(caller->id, &message, sizeof message.text, 0)
                           : msgrcv(caller->id, &message, sizeof message.text, 0, 0));
        msgctl(caller->id, IPC_RMID, NULL);
    } else {
        char name[64];
        snprintf(name, sizeof name, "/blocking-%d-%td", getpid(), caller - callers);
        caller->id = mq_open(name, O_RDWR | O_CREAT, 0600,
                             &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
        need(caller->id >= 0 && mq_unlink(name) == 0);
        CHECK(!IS("mq_timedsend") || mq_send(caller->id, "", 1, 0) == 0);
        BLOCK(IS("mq_timedsend") ? mq_timedsend(caller->id, "", 1, 0, &end)
                                 : mq_timedreceive(caller->id, message.text, 8, NULL, &end));
    }
}

static void release_ipc(struct caller *caller)
{
    long message[9] = {1};
    if (strstr(caller->call, "sem"))
        CHECK(semop(caller->id, &(struct sembuf){0, 1, 0}, 1) == 0);
    else if (strstr(caller->call, "msg"))
        CHECK((IS("msgsnd") ? msgrcv(caller->id, message, 64, 0, 0)
                            : msgsnd(caller->id, message, 5, 0)) >= 0);
    else
        CHECK((IS("mq_timedsend") ? mq_receive(caller->id, (char *)message, 8, NULL)
                                  : mq_send(caller->id, "abc", 3, 0)) >= 0);
}

static void wait_for_connection(struct caller *caller)
{
    const int family = strstr(caller->call, "tcp") ? AF_INET : AF_UNIX;
    const int listener = caller->id = listener_on(family, 0);
    const int fd = caller->ends[0] = socket(family, SOCK_STREAM, 0);
    if (strstr(caller->call, "accept")) {
        set_timeouts(listener, caller->timeout_ms);
        BLOCK((family == AF_INET ? accept(listener, NULL, NULL)
                                 : accept4(listener, NULL, NULL, 0)) < 0
                  ? -1
                  : 0);
        return;
    }
    CHECK(connect_to(socket(family, SOCK_STREAM, 0), listener) == 0); /* it fills the backlog */
    CHECK(poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1) == 1);
    set_timeouts(fd, caller->timeout_ms);
    BLOCK(connect_to(fd, listener));
}

static void release_connection(struct caller *caller)
{
    CHECK((strstr(caller->call, "accept") ? connect_to(caller->ends[0], caller->id)
                                          : accept(caller->id, NULL, NULL)) >= 0);
}

static int reopen(int fd, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags);
}

static void wait_for_file(struct caller *caller)
{
    char got[256];
    struct flock lock = {.l_type = F_WRLCK};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    const int file = caller->id = memfd_create("locked", 0);
    if (IS("flock") && flock(file, LOCK_EX) == 0)
        BLOCK(flock(reopen(file, O_RDWR), LOCK_EX));
    if (IS("fcntl") && fcntl(file, F_OFD_SETLK, &lock) == 0)
        BLOCK(fcntl(reopen(file, O_RDWR), F_SETLKW, &lock));
    if (IS("open") && mkfifo("fifo", 0600) == 0)
        BLOCK(open("fifo", O_RDONLY) < 0 ? -1 : unlink("fifo"));
    if (IS("inotify") && mkdir("watched", 0700) == 0) {
        const int watcher = inotify_init();
        CHECK(inotify_add_watch(watcher, "watched", IN_DELETE_SELF) >= 0);
        BLOCK(read(watcher, got, sizeof(struct inotify_event)));
    }
    if (IS("signalfd") && pthread_sigmask(SIG_BLOCK, &set, NULL) == 0)
        BLOCK(read(signalfd(-1, &set, 0), got, sizeof got));
    if (IS("eventfd") || IS("timerfd")) {
        caller->id = IS("eventfd") ? eventfd(0, 0) : timerfd_create(CLOCK_MONOTONIC, 0);
        BLOCK(read(caller->id, got, 8));
    }
}

static void release_file(struct caller *caller)
{
    if (IS("flock"))
        CHECK(flock(caller->id, LOCK_UN) == 0);
    if (IS("fcntl"))
        CHECK(fcntl(caller->id, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}) == 0);
    if (IS("open"))
        CHECK(open("fifo", O_WRONLY) >= 0);
    if (IS("eventfd"))
        CHECK(eventfd_write(caller->id, 1) == 0);
    if (IS("inotify"))
        CHECK(rmdir("watched") == 0);
    if (IS("signalfd"))
        CHECK(pthread_kill(caller->thread, SIGUSR2) == 0);
    if (IS("timerfd"))
        CHECK(timerfd_settime(caller->id, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL) == 0);
}

static void wait_for_pipe(struct caller *caller)
{
    int sink[2];
    char got[64];
    CHECK(pipe(sink) == 0);
    if (IS("tee"))
        BLOCK(tee(caller->ends[0], sink[1], sizeof got, 0));
    if (IS("vmsplice"))
        BLOCK(vmsplice(caller->ends[0], &(struct iovec){got, sizeof got}, 1, 0));
    if (IS("splice"))
        BLOCK(splice(caller->ends[0], NULL, memfd_create("sink", 0), NULL, sizeof got, 0));
}

static void wait_for_child(struct caller *caller)
{
    siginfo_t news;
    if (IS("wait4"))
        BLOCK(wait4(caller->id, NULL, 0, NULL) < 0 ? -1 : 0);
    else
        BLOCK(waitid(P_PID, (id_t)caller->id, &news, WEXITED));
}

/* Each of these waits for two events, of which one is there at once unless it is "empty". */
static void wait_for_events(struct caller *caller)
{
    const struct timespec span = span_of(caller->timeout_ms);
    aio_context_t context = 0;
    struct io_event events[3] = {{0}};
    need(syscall(SYS_io_setup, 4, &context) == 0);
    for (int i = 0; i < 2; i++) {
        struct iocb request = {.aio_data = (uint64_t)i + 1,
                               .aio_lio_opcode = IOCB_CMD_POLL,
                               .aio_fildes = (uint32_t)caller->ends[0],
                               .aio_buf =
                                   i == 0 && !strstr(caller->call, "empty") ? POLLOUT : POLLIN};
        need(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1);
    }
    BLOCK(syscall(strstr(caller->call, "io_getevents") ? SYS_io_getevents : SYS_io_pgetevents,
                  context, 2, 3, events, caller->timeout_ms ? &span : NULL, NULL));
    caller->digest = events[0].data + events[1].data;
}

static void wait_for_ring(struct caller *caller)
{
    struct io_uring_params ring = {0};
    const int fd = (int)syscall(SYS_io_uring_setup, 1, &ring);
    if (fd < 0) {
        BLOCK(poll(&(struct pollfd){caller->ends[0], POLLIN, 0}, 1, -1));
        return;
    }
    char *queues = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){
        .opcode = IORING_OP_POLL_ADD, .fd = caller->ends[0], .poll_events = POLLIN};
    *(volatile unsigned *)(queues + ring.sq_off.tail) = 1;
    BLOCK(syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
    caller->digest = *(volatile unsigned *)(queues + ring.cq_off.tail);
}

/* `calls` has commas between its names. A call that takes a timeout is made with three of them. */
static void add_waits(const char *calls, bool has_timeout, const char *kind,
                      void (*run)(struct caller *), void (*release)(struct caller *))
{
    static const long timeouts_ms[] = {0, LONG_MS, SHORT_MS};
    for (char *rest = strdup(calls), *call = NULL; (call = strsep(&rest, ","));) {
        for (size_t i = 0; i < (has_timeout ? COUNT(timeouts_ms) : 1); i++) {
            struct caller *caller = add(call, "waiting", timeouts_ms[i], run, release);
            if (kind)
                open_ends(caller, kind);
            if (run == wait_for_child && (caller->id = fork()) == 0)
                _exit(read(caller->ends[0], &(char){0}, 1) != 1);
        }
    }
}

static void add_waiters(void)
{
    add_waits("wait4,waitid", false, "pipe in", wait_for_child, give_five);
    add_waits("epoll_wait,epoll_pwait,epoll_pwait2,poll,ppoll,select,pselect", true, "pipe in",
              wait_for_descriptor, give_five);
    add_waits("pause,sigsuspend", false, NULL, wait_for_signal, interrupt);
    add_waits("sigtimedwait,nanosleep,clock_nanosleep,futex", true, NULL, wait_for_signal,
              interrupt);
    add_waits("semop,msgsnd,msgrcv", false, NULL, wait_for_ipc, release_ipc);
    add_waits("semtimedop,mq_timedsend,mq_timedreceive", true, NULL, wait_for_ipc, release_ipc);
    add_waits("accept tcp,accept4 unix,connect tcp,connect unix", true, NULL, wait_for_connection,
              release_connection);
    add_waits("flock,fcntl,open,eventfd,inotify,signalfd,timerfd", false, NULL, wait_for_file,
              release_file);
    add_waits("tee,vmsplice,splice", false, "pipe in", wait_for_pipe, give_five);
    if (!getenv("WITH_ASYNC_IO"))
        return;
    add_waits("io_getevents,io_pgetevents,empty io_getevents,empty io_pgetevents", true, "unix",
              wait_for_events, give_five);
    add_waits("io_uring_enter", false, "pipe in", wait_for_ring, give_five);
}

static void *run_caller(void *argument)
{
    struct caller *caller = argument;
    caller->run(caller);
    CHECK(caller->tid != 0);
    if (caller->timeout_ms == SHORT_MS && now_ms() - caller->started_ms < SHORT_MS - 10)
        printf("%s: ended early\n", caller->name); /* the kernel counts some timeouts in ticks */
    caller->is_done = true;
    return NULL;
}

static void await_sleep(const struct caller *caller)
{
    unsigned long words[6];
    while (!caller->is_done && (!caller->tid || call_of(caller->tid, words) < 0))
        sleep_ms(1);
}

int main(void)
{
    struct rlimit files;
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0);
    for (size_t i = 0; i < SENT_BYTES; i++)
        sent[i] = (char)(1 + pattern_word(i, 0) % 251);
    sent_file = memfd_create("sent", 0);
    CHECK(write(sent_file, sent, SENT_BYTES) == SENT_BYTES);
    handle(SIGUSR1, on_signal, 0);
    add_waiters();
    add_senders();
    add_receivers();
    see_pauses();
    for (size_t i = 0; i < caller_count; i++)
        callers[i].thread = start_thread(run_caller, &callers[i]);
    for (int round = 0; round < 2; round++) {
        for (struct caller *caller = callers; caller < callers + caller_count; caller++) {
            await_sleep(caller);
            if (caller->prod && caller->timeout_ms != SHORT_MS &&
                round == !strstr(caller->name, "early"))
                caller->prod(caller);
        }
        see_pauses();
    }
    for (struct caller *caller = callers; caller < callers + caller_count; caller++) {
        const bool is_released = caller->timeout_ms != SHORT_MS && !caller->is_done;
        if (is_released)
            caller->release(caller);
        join(caller->thread);
        printf("%s: %ld%s, moved %llx and %llx\n", caller->name, caller->result,
               is_released ? "" : " by itself", (unsigned long long)caller->digest,
               (unsigned long long)caller->peers_digest);
        fflush(stdout);
    }
    return 0;
}
