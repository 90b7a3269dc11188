#include "shim/pause/internal.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

#ifdef __x86_64__

static bool is_pipe(long fd)
{
    struct stat file = {0};
    return RAW(SYS_fstat, fd, &file) == 0 && S_ISFIFO(file.st_mode);
}

struct channel channel_of(const struct system_call *call)
{
    const struct call_traits *traits = call_traits_of(call->number);
    const long fd = call->words[traits->timeout_word];
    /* A pipe has no timeout, so a copy into one can only time out at its source. */
    if (traits->data == DATA_COPY && is_pipe(fd))
        return (struct channel){(int)call->words[call->number == SYS_sendfile ? 1 : 0], false};
    return (struct channel){(int)fd, traits->timeout == TIMEOUT_OUT};
}

int channel_option(struct channel channel, int name)
{
    int value = 0;
    RAW(SYS_getsockopt, channel.fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static uint64_t after(uint64_t start_ns, long seconds, long nanoseconds)
{
    return add_u64(add_u64(start_ns, mul_u64((uint64_t)seconds, SECOND_NS)), (uint64_t)nanoseconds);
}

uint64_t channel_deadline_ns(struct channel channel, uint64_t start_ns)
{
    struct timeval span = {0};
    RAW(SYS_getsockopt, channel.fd, SOL_SOCKET, channel.sends ? SO_SNDTIMEO : SO_RCVTIMEO, &span,
        &(socklen_t){sizeof span});
    return span.tv_sec || span.tv_usec ? after(start_ns, span.tv_sec, span.tv_usec * 1000)
                                       : UNBOUNDED;
}

long channel_await(struct channel channel, uint64_t end_ns)
{
    struct pollfd watched = {channel.fd, channel.sends ? POLLOUT : POLLIN, 0};
    const uint64_t left_ns = sub_u64(end_ns, raw_now_ns());
    struct timespec left = clock_timespec(left_ns);
    const long ready = RAW(SYS_ppoll, &watched, 1, end_ns == UNBOUNDED ? NULL : &left);
    if (ready <= 0)
        return ready == 0 ? -EAGAIN : ready;
    if (watched.revents != POLLERR)
        return 0;
    /* A notice in a socket's error queue ends every ppoll() at once, and callers must not spin. */
    left = clock_timespec(MILLISECOND_NS);
    return left_ns == 0 ? -EAGAIN : RAW(SYS_ppoll, NULL, 0, &left);
}

struct terminal_wait channel_terminal_wait(struct channel channel)
{
    struct stat file = {0};
    struct termios modes = {0}; /* the kernel's is shorter, and starts alike */
    /* The master of a pseudo-terminal, which alone has a number, reports the other side's modes. */
    if (channel.sends || RAW(SYS_fstat, channel.fd, &file) != 0 || !S_ISCHR(file.st_mode) ||
        RAW(SYS_ioctl, channel.fd, TCGETS, &modes) != 0 || (modes.c_lflag & ICANON) ||
        RAW(SYS_ioctl, channel.fd, TIOCGPTN, &(unsigned){0}) == 0)
        return (struct terminal_wait){0};
    return (struct terminal_wait){modes.c_cc[VMIN], modes.c_cc[VTIME] * (SECOND_NS / 10)};
}

/* The timeout is an argument, so it can be shortened. */
static struct call_result repeat_with_less_time(struct system_call call, uint64_t start_ns)
{
    const struct call_traits *traits = call_traits_of(call.number);
    long *word = &call.words[traits->timeout_word];
    const struct timespec *span = (const struct timespec *)*word;
    uint64_t end_ns = UNBOUNDED;
    if (traits->timeout == TIMEOUT_MILLISECONDS && (int)*word >= 0)
        end_ns = start_ns + (uint64_t)(int)*word * MILLISECOND_NS;
    if (traits->timeout == TIMEOUT_TIMESPEC && span)
        end_ns = after(start_ns, span->tv_sec, span->tv_nsec);
    for (;;) {
        const uint64_t left_ns = sub_u64(end_ns, raw_now_ns());
        const struct timespec left = clock_timespec(left_ns);
        if (end_ns != UNBOUNDED)
            *word = traits->timeout == TIMEOUT_TIMESPEC ? (long)&left
                                                        : (long)divide_up(left_ns, MILLISECOND_NS);
        const struct call_result result = make_watched_call(&call);
        if (result.value != -EINTR || !result.was_interrupted)
            return result;
    }
}

/* A descriptor's timeout restarts with each call, so an interruption past `end_ns` ends it. */
static struct call_result repeat_until(const struct system_call *call, uint64_t end_ns,
                                       long timed_out)
{
    for (;;) {
        const struct call_result result = make_watched_call(call);
        if (result.value != -EINTR || !result.was_interrupted)
            return result;
        if (raw_now_ns() >= end_ns)
            return (struct call_result){.value = timed_out};
    }
}

struct call_result repeat_call(struct system_call call, uint64_t start_ns)
{
    if (call_traits_of(call.number)->timeout < TIMEOUT_IN)
        return repeat_with_less_time(call, start_ns);
    const struct channel channel = channel_of(&call);
    const struct terminal_wait terminal = channel_terminal_wait(channel);
    /* ppoll() can't wait for a terminal, whose read goes on after a handler with SA_RESTART. */
    if (terminal.least_bytes == 0 && terminal.gap_ns > 0)
        return repeat_until(&call, start_ns + terminal.gap_ns, 0);
    const uint64_t end_ns = channel_deadline_ns(channel, start_ns);
    const long timed_out =
        call.number == SYS_connect && channel_option(channel, SO_DOMAIN) != AF_UNIX ? -EINPROGRESS
                                                                                    : -EAGAIN;
    const long error = end_ns == UNBOUNDED ? 0 : channel_await(channel, end_ns);
    return error ? (struct call_result){.value = error == -EAGAIN ? timed_out : error}
                 : repeat_until(&call, end_ns, timed_out);
}

#endif
