#include "shim/pause/finish_call.h"

#include "planner/bytes.h"
#include "shim/os/clock.h"
#include "shim/os/newer_linux.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#ifdef __x86_64__

/* The major number of /dev/zero and /dev/urandom. */
enum { MEMORY_DEVICES = 1 };

enum timeout { TIMEOUT_NONE, TIMEOUT_MILLISECONDS, TIMEOUT_TIMESPEC, TIMEOUT_IN, TIMEOUT_OUT };
enum data { DATA_NONE, DATA_BUFFER, DATA_VECTOR, DATA_MESSAGE, DATA_FILE, DATA_RANDOM };

/* The calls that can be cut: those that signal(7) lists, and transfers. Never close(). */
static const struct traits {
    long number;
    enum timeout timeout; /* the last two are the socket's, for receiving and for sending */
    int timeout_word;
    enum data data;
    int flags_word; /* of the MSG_ flags; 0 if it has none */
} listed_calls[] = {
    {SYS_read, TIMEOUT_IN, 0, DATA_BUFFER, 0},
    {SYS_readv, TIMEOUT_IN, 0, DATA_VECTOR, 0},
    {SYS_recvfrom, TIMEOUT_IN, 0, DATA_BUFFER, 3},
    {SYS_recvmsg, TIMEOUT_IN, 0, DATA_MESSAGE, 2},
    {SYS_recvmmsg, TIMEOUT_IN, 0, DATA_NONE, 0},
    {SYS_accept, TIMEOUT_IN, 0, DATA_NONE, 0},
    {SYS_accept4, TIMEOUT_IN, 0, DATA_NONE, 0},
    {SYS_write, TIMEOUT_OUT, 0, DATA_BUFFER, 0},
    {SYS_writev, TIMEOUT_OUT, 0, DATA_VECTOR, 0},
    {SYS_sendto, TIMEOUT_OUT, 0, DATA_BUFFER, 3},
    {SYS_sendmsg, TIMEOUT_OUT, 0, DATA_MESSAGE, 2},
    {SYS_sendmmsg, TIMEOUT_OUT, 0, DATA_NONE, 0},
    {SYS_sendfile, TIMEOUT_OUT, 0, DATA_FILE, 0},
    {SYS_connect, TIMEOUT_OUT, 0, DATA_NONE, 0},
    {SYS_getrandom, TIMEOUT_NONE, 0, DATA_RANDOM, 0},
    {SYS_epoll_wait, TIMEOUT_MILLISECONDS, 3, DATA_NONE, 0},
    {SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 3, DATA_NONE, 0},
    {SYSCALL_EPOLL_PWAIT2, TIMEOUT_TIMESPEC, 3, DATA_NONE, 0},
    {SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, DATA_NONE, 0},
    {SYS_semop, TIMEOUT_NONE, 0, DATA_NONE, 0},
    {SYS_semtimedop, TIMEOUT_TIMESPEC, 3, DATA_NONE, 0},
    {SYS_io_getevents, TIMEOUT_TIMESPEC, 4, DATA_NONE, 0},
    {SYSCALL_IO_URING_ENTER, TIMEOUT_NONE, 0, DATA_NONE, 0},
};

static const struct traits *traits_of(long number)
{
    for (size_t i = 0; i < sizeof listed_calls / sizeof *listed_calls; i++)
        if (listed_calls[i].number == number)
            return &listed_calls[i];
    return NULL;
}

/* Of a transfer that names its length, and UNBOUNDED for a list of buffers. */
static uint64_t length_of(const struct system_call *call, enum data data)
{
    const int word = data == DATA_BUFFER ? 2 : data == DATA_FILE ? 3 : 1;
    return data == DATA_VECTOR || data == DATA_MESSAGE ? UNBOUNDED : (uint64_t)call->words[word];
}

bool call_may_be_cut(const struct system_call *call, long value)
{
    const struct traits *traits = traits_of(call->number);
    return traits && (value == -EINTR || (traits->data != DATA_NONE && value > 0 &&
                                          (uint64_t)value < length_of(call, traits->data)));
}

static uint64_t timeout_ns(const struct system_call *call, const struct traits *traits)
{
    const long word = call->words[traits->timeout_word];
    const struct timespec *span = (const struct timespec *)word;
    struct timeval interval = {0};
    switch (traits->timeout) {
    case TIMEOUT_MILLISECONDS:
        return (int)word < 0 ? UNBOUNDED : (uint64_t)(int)word * MILLISECOND_NS;
    case TIMEOUT_TIMESPEC:
        return span ? add_u64(mul_u64((uint64_t)span->tv_sec, SECOND_NS), (uint64_t)span->tv_nsec)
                    : UNBOUNDED;
    case TIMEOUT_IN:
    case TIMEOUT_OUT:
        RAW(SYS_getsockopt, call->words[0], SOL_SOCKET,
            traits->timeout == TIMEOUT_IN ? SO_RCVTIMEO : SO_SNDTIMEO, &interval,
            &(socklen_t){sizeof interval});
        if (interval.tv_sec == 0 && interval.tv_usec == 0)
            return UNBOUNDED;
        return add_u64(mul_u64((uint64_t)interval.tv_sec, SECOND_NS),
                       (uint64_t)interval.tv_usec * 1000);
    default:
        return UNBOUNDED;
    }
}

/* A socket's timeout can't be shortened, so ppoll() does the waiting. 0 if the socket is ready. */
static long await_socket(const struct system_call *call, enum timeout timeout, uint64_t left_ns)
{
    struct pollfd socket = {(int)call->words[0], timeout == TIMEOUT_IN ? POLLIN : POLLOUT, 0};
    struct timespec left = clock_timespec(left_ns);
    const long ready = left_ns > 0 ? RAW(SYS_ppoll, &socket, 1, &left) : 0;
    if (ready != 0)
        return ready < 0 ? ready : 0;
    return call->number == SYS_connect ? -EINPROGRESS : -EAGAIN;
}

/*
 * Repeats a call that was cut before it had done anything. Nobody knows how long it had waited by
 * then, so its timeout starts again, but only this once.
 */
static struct call_result wait_again(struct system_call call)
{
    const struct traits *traits = traits_of(call.number);
    const uint64_t end_ns = add_u64(raw_now_ns(), timeout_ns(&call, traits));
    for (;;) {
        const uint64_t left_ns = sub_u64(end_ns, raw_now_ns());
        const struct timespec left = clock_timespec(left_ns);
        const enum timeout timeout = end_ns == UNBOUNDED ? TIMEOUT_NONE : traits->timeout;
        if (timeout == TIMEOUT_MILLISECONDS)
            call.words[traits->timeout_word] = (long)divide_up(left_ns, MILLISECOND_NS);
        if (timeout == TIMEOUT_TIMESPEC)
            call.words[traits->timeout_word] = (long)&left;
        const long error = timeout >= TIMEOUT_IN ? await_socket(&call, timeout, left_ns) : 0;
        const struct call_result result =
            error ? (struct call_result){.value = error} : make_watched_call(&call);
        if (result.value != -EINTR || !result.was_cut)
            return result;
    }
}

static long flags_of(const struct system_call *call, const struct traits *traits)
{
    return traits->flags_word ? call->words[traits->flags_word] : 0;
}

/* Whether the call would have gone on to its end. A short count is in order for all the others. */
static bool moves_everything(const struct system_call *call, const struct traits *traits)
{
    const long fd = call->words[0];
    const long flags = flags_of(call, traits);
    struct stat file;
    file.st_mode = 0;
    file.st_rdev = 0;
    if (traits->data == DATA_RANDOM)
        return true;
    if (RAW(SYS_fstat, fd, &file) != 0 || (flags & MSG_DONTWAIT) ||
        (RAW(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK))
        return false;
    if (traits->timeout == TIMEOUT_OUT) /* sendfile() to a pipe fills it only once */
        return traits->data == DATA_FILE ? !S_ISFIFO(file.st_mode) : !S_ISREG(file.st_mode);
    if (S_ISCHR(file.st_mode))
        return file.st_rdev >> 8 == MEMORY_DEVICES && (file.st_rdev & 0xff) < 10;
    int type = 0;
    RAW(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    /* The room for control data is no longer known, and what came with the rest would be lost. */
    return (flags & MSG_WAITALL) && type == SOCK_STREAM &&
           !(traits->data == DATA_MESSAGE && ((const struct msghdr *)call->words[1])->msg_control);
}

static struct iovec rest_of_vector(const struct iovec *buffers, size_t count, size_t done)
{
    for (size_t i = 0; i < count; done -= buffers[i++].iov_len)
        if (done < buffers[i].iov_len)
            return (struct iovec){(char *)buffers[i].iov_base + done, buffers[i].iov_len - done};
    return (struct iovec){0};
}

/* The call that moves the next unbroken piece, which is of no length after the last. */
static struct system_call next_piece(const struct system_call *call, const struct traits *traits,
                                     long done)
{
    const long *words = call->words;
    const struct msghdr *message = (const struct msghdr *)words[1];
    struct iovec rest = {(char *)words[1] + done, (size_t)(words[2] - done)};
    if (traits->data == DATA_RANDOM)
        return (struct system_call){call->number, {words[0] + done, words[1] - done, words[2]}};
    if (traits->data == DATA_FILE) /* the kernel has moved the offset on */
        return (struct system_call){call->number, {words[0], words[1], words[2], words[3] - done}};
    if (traits->data == DATA_VECTOR)
        rest = rest_of_vector((const struct iovec *)words[1], (size_t)words[2], (size_t)done);
    if (traits->data == DATA_MESSAGE)
        rest = rest_of_vector(message->msg_iov, message->msg_iovlen, (size_t)done);
    const bool sends = traits->timeout == TIMEOUT_OUT;
    return (struct system_call){traits->flags_word ? (sends ? SYS_sendto : SYS_recvfrom)
                                                   : (sends ? SYS_write : SYS_read),
                                {words[0], (long)rest.iov_base, (long)rest.iov_len,
                                 flags_of(call, traits) & ~(long)MSG_FASTOPEN}};
}

/*
 * A signal handler ends a transfer that has begun, but SA_RESTART restarts one that has not, and a
 * piece has not. So the waiting is done in ppoll(), which any handler ends. False if one did.
 */
static bool await_piece(const struct system_call *piece)
{
    const struct traits *traits = traits_of(piece->number);
    int least_bytes = 1;
    if (traits->timeout == TIMEOUT_IN)
        RAW(SYS_getsockopt, piece->words[0], SOL_SOCKET, SO_RCVLOWAT, &least_bytes,
            &(socklen_t){sizeof least_bytes});
    /* In these cases ppoll() may wait for more than the call needs. */
    if (traits->data != DATA_BUFFER || least_bytes > 1)
        return true;
    const long error = await_socket(piece, traits->timeout, timeout_ns(piece, traits));
    return error != -EINTR && error != -EAGAIN;
}

static long move_the_rest(const struct system_call *call, const struct traits *traits, long done)
{
    for (;;) {
        const struct system_call piece = next_piece(call, traits, done);
        const uint64_t length = length_of(&piece, traits_of(piece.number)->data);
        if (length == 0 || !await_piece(&piece))
            return done;
        struct call_result result = make_watched_call(&piece);
        if (result.value == -EINTR && result.was_cut)
            result = wait_again(piece);
        if (result.value <= 0)
            return done;
        done += result.value;
        if ((uint64_t)result.value < length && !result.was_cut)
            return done;
    }
}

long finish_call(const struct system_call *call, long value)
{
    const struct traits *traits = traits_of(call->number);
    const bool peeks = flags_of(call, traits) & MSG_PEEK;
    struct call_result result = {value, true};
    /* A peek takes nothing out of the socket, so it starts again. */
    while (result.was_cut && (result.value == -EINTR || (peeks && moves_everything(call, traits))))
        result = wait_again(*call);
    return result.was_cut && !peeks && moves_everything(call, traits)
               ? move_the_rest(call, traits, result.value)
               : result.value;
}

#endif
