#include "shim/pause/internal.h"

#include <errno.h>
#include <stddef.h>

#ifdef __x86_64__

enum { RING_WAITS = 1 }; /* IORING_ENTER_GETEVENTS */

/* tee() and vmsplice() are not here, since they return once they have moved anything at all. */
static const struct call_traits listed_calls[] = {
    {SYS_read, TIMEOUT_IN, .data = DATA_BUFFER, .count_word = 2},
    {SYS_pread64, TIMEOUT_IN, .data = DATA_BUFFER, .count_word = 2, .offset_word = 3},
    {SYS_readv, TIMEOUT_IN, .data = DATA_VECTOR},
    {SYS_preadv, TIMEOUT_IN, .data = DATA_VECTOR, .offset_word = 3},
    {SYS_preadv2, TIMEOUT_IN, .data = DATA_VECTOR, .offset_word = 3},
    {SYS_recvfrom, TIMEOUT_IN, .data = DATA_BUFFER, .count_word = 2, .flags_word = 3},
    {SYS_recvmsg, TIMEOUT_IN, .data = DATA_MESSAGE, .flags_word = 2},
    {SYS_recvmmsg, TIMEOUT_IN, .data = DATA_MESSAGES, .flags_word = 3},
    {SYS_accept, TIMEOUT_IN, .data = DATA_NONE},
    {SYS_accept4, TIMEOUT_IN, .data = DATA_NONE},
    {SYS_write, TIMEOUT_OUT, .data = DATA_BUFFER, .count_word = 2},
    {SYS_pwrite64, TIMEOUT_OUT, .data = DATA_BUFFER, .count_word = 2, .offset_word = 3},
    {SYS_writev, TIMEOUT_OUT, .data = DATA_VECTOR},
    {SYS_pwritev, TIMEOUT_OUT, .data = DATA_VECTOR, .offset_word = 3},
    {SYS_pwritev2, TIMEOUT_OUT, .data = DATA_VECTOR, .offset_word = 3},
    {SYS_sendto, TIMEOUT_OUT, .data = DATA_BUFFER, .count_word = 2, .flags_word = 3},
    {SYS_sendmsg, TIMEOUT_OUT, .data = DATA_MESSAGE, .flags_word = 2},
    {SYS_sendmmsg, TIMEOUT_OUT, .data = DATA_MESSAGES, .flags_word = 3},
    {SYS_connect, TIMEOUT_OUT, .data = DATA_NONE},
    {SYS_sendfile, TIMEOUT_OUT, .data = DATA_COPY, .count_word = 3},
    {SYS_splice, TIMEOUT_OUT, .timeout_word = 2, .data = DATA_COPY, .count_word = 4},
    {SYS_copy_file_range, TIMEOUT_OUT, .timeout_word = 2, .data = DATA_COPY, .count_word = 4},
    {SYS_getrandom, TIMEOUT_NONE, .data = DATA_RANDOM, .count_word = 1},
    {SYS_epoll_wait, TIMEOUT_MILLISECONDS, .timeout_word = 3},
    {SYS_epoll_pwait, TIMEOUT_MILLISECONDS, .timeout_word = 3},
    {SYSCALL_EPOLL_PWAIT2, TIMEOUT_TIMESPEC, .timeout_word = 3},
    {SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, .timeout_word = 2},
    {SYS_semtimedop, TIMEOUT_TIMESPEC, .timeout_word = 3},
    {SYS_io_getevents, TIMEOUT_TIMESPEC, .timeout_word = 4, .data = DATA_EVENTS, .count_word = 1},
    {SYS_io_pgetevents, TIMEOUT_TIMESPEC, .timeout_word = 4, .data = DATA_EVENTS, .count_word = 1},
    {SYSCALL_IO_URING_ENTER, TIMEOUT_NONE, .data = DATA_SUBMISSIONS},
};

const struct call_traits *call_traits_of(long number)
{
    for (size_t i = 0; i < sizeof listed_calls / sizeof *listed_calls; i++)
        if (listed_calls[i].number == number)
            return &listed_calls[i];
    return NULL;
}

bool call_may_be_interrupted(const struct system_call *call, long value)
{
    const struct call_traits *traits = call_traits_of(call->number);
    if (value < 0 || traits->data == DATA_NONE)
        return value == -EINTR;
    /* The count of submissions says nothing of the wait, which begins only if all were taken. */
    if (traits->data == DATA_SUBMISSIONS)
        return (call->words[3] & RING_WAITS) && (unsigned)call->words[2] > 0 &&
               value == (unsigned)call->words[1];
    return value > 0 &&
           (!traits->count_word || (uint64_t)value < (uint64_t)call->words[traits->count_word]);
}

#endif
