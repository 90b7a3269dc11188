#include "shim/pause/internal.h"

#include <errno.h>
#include <linux/aio_abi.h>
#include <sys/socket.h>
#include <sys/uio.h>

#ifdef __x86_64__

/*
 * recvmmsg() keeps the error that ended it in the socket, for the next call to report. That holds
 * for our interruption too, so it is taken out. False if the call would have ended here anyway.
 */
static bool resume_receiving(const struct system_call *call)
{
    const struct timespec *left = (const struct timespec *)call->words[4];
    if ((call->words[3] & MSG_WAITFORONE) || (left && left->tv_sec == 0 && left->tv_nsec == 0))
        return false;
    const int error = channel_option(channel_of(call), SO_ERROR);
    return error == 0 || error == EINTR || error == -RESTART_IF_ALLOWED;
}

/* On a stream, the last message that was counted may itself be short. False if it stays so. */
static bool finish_message(const struct system_call *call, struct mmsghdr *message)
{
    const bool sends = call->number == SYS_sendmmsg;
    const struct system_call single = {
        sends ? SYS_sendmsg : SYS_recvmsg,
        {call->words[0], (long)&message->msg_hdr, call->words[3] & ~(long)MSG_WAITFORONE}};
    message->msg_len = (unsigned)finish_transfer(&single, message->msg_len, raw_now_ns());
    return !sends || message->msg_len == transfer_length(&single);
}

static long finish_messages(const struct system_call *call, long done)
{
    struct mmsghdr *messages = (struct mmsghdr *)call->words[1];
    const bool sends = call->number == SYS_sendmmsg;
    const long count = (long)min_u64((unsigned)call->words[2], sends ? UIO_MAXIOV : UNBOUNDED);
    const struct channel channel = channel_of(call);
    for (bool goes_on = transfer_may_wait(call); goes_on;) {
        goes_on = done < count && (sends || resume_receiving(call));
        /* Any handler ends ppoll(), as it would have ended the call. */
        if (!finish_message(call, &messages[done - 1]) || !goes_on ||
            channel_await(channel, channel_deadline_ns(channel, raw_now_ns())) != 0)
            break;
        struct system_call rest = *call;
        rest.words[1] = (long)&messages[done];
        rest.words[2] = count - done;
        rest.words[3] |= sends ? MSG_NOSIGNAL : 0;
        const struct call_result result = repeat_call(rest, raw_now_ns());
        done += result.value > 0 ? result.value : 0;
        goes_on = result.value > 0 && result.was_interrupted;
    }
    return done;
}

static long finish_events(const struct system_call *call, long done, uint64_t start_ns)
{
    for (bool goes_on = true; goes_on && done < call->words[1];) {
        struct system_call rest = *call;
        rest.words[1] -= done;
        rest.words[2] -= done;
        rest.words[3] += done * (long)sizeof(struct io_event);
        const struct call_result result = repeat_call(rest, start_ns);
        done += result.value > 0 ? result.value : 0;
        goes_on = result.value > 0 && result.was_interrupted;
    }
    return done;
}

/* io_uring_enter() has submitted everything, and only its wait is left. */
static void await_completions(struct system_call call)
{
    call.words[1] = 0;
    while (make_watched_call(&call).was_interrupted)
        ;
}

long finish_call(const struct system_call *call, long value, uintptr_t stamp_register)
{
    CHECK(call_traits_of(call->number) && call_may_be_interrupted(call, value));
    const uint64_t start_ns = call_start_ns(call, stamp_register);
    const struct call_result result =
        value == -EINTR ? repeat_call(*call, start_ns) : (struct call_result){value, true};
    if (!result.was_interrupted)
        return result.value;
    switch (call_traits_of(call->number)->data) {
    case DATA_MESSAGES:
        return finish_messages(call, result.value);
    case DATA_EVENTS:
        return finish_events(call, result.value, start_ns);
    case DATA_SUBMISSIONS:
        await_completions(*call);
        return result.value;
    default:
        return finish_transfer(call, result.value, start_ns);
    }
}

#endif
