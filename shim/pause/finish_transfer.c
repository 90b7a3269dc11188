#include "shim/pause/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#ifdef __x86_64__

#define LOW_WATER_RETRY_NS (10 * MILLISECOND_NS)

enum {
    CALL_MOST_BYTES = 0x7ffff000, /* the kernel moves no more at once */
    TERMINAL_MOST_BYTES = 64,     /* since Linux 5.11 a read waits for no more, whatever VMIN is */
    MEMORY_DEVICES = 1,           /* the major number of /dev/zero and /dev/urandom */
    FIRST_OTHER_MEMORY_DEVICE = 10
};

struct transfer {
    const struct system_call *call;
    const struct call_traits *traits;
    struct channel channel;
    uint64_t length;
    uint64_t done;
};

static long flags_of(const struct system_call *call)
{
    const int word = call_traits_of(call->number)->flags_word;
    return word ? call->words[word] : 0;
}

static const struct iovec *buffers_of(const struct system_call *call, size_t *count)
{
    const struct msghdr *message = (const struct msghdr *)call->words[1];
    const bool is_message = call_traits_of(call->number)->data == DATA_MESSAGE;
    *count = is_message ? message->msg_iovlen : (unsigned)call->words[2];
    return is_message ? message->msg_iov : (const struct iovec *)call->words[1];
}

uint64_t transfer_length(const struct system_call *call)
{
    const int word = call_traits_of(call->number)->count_word;
    uint64_t length = word ? (uint64_t)call->words[word] : 0;
    size_t count = 0;
    const struct iovec *buffers = word ? NULL : buffers_of(call, &count);
    for (size_t i = 0; i < count; i++)
        length += buffers[i].iov_len;
    return min_u64(length, CALL_MOST_BYTES);
}

static bool has_no_wait_flag(const struct system_call *call)
{
    return call->number == SYS_preadv2 || call->number == SYS_pwritev2
               ? (call->words[5] & RWF_NOWAIT) != 0
               : (flags_of(call) & (MSG_DONTWAIT | MSG_ERRQUEUE)) != 0;
}

bool transfer_may_wait(const struct system_call *call)
{
    return !has_no_wait_flag(call) && !(RAW(SYS_fcntl, channel_of(call).fd, F_GETFL) & O_NONBLOCK);
}

/* The next unbroken stretch of the program's memory. */
static struct iovec next_buffer(const struct transfer *transfer)
{
    const struct system_call *call = transfer->call;
    const uint64_t left = transfer->length - transfer->done;
    uint64_t skipped = transfer->done;
    if (transfer->traits->count_word)
        return (struct iovec){
            (char *)call->words[transfer->traits->data == DATA_RANDOM ? 0 : 1] + skipped, left};
    size_t count = 0;
    const struct iovec *buffers = buffers_of(call, &count);
    for (size_t i = 0; i < count; skipped -= buffers[i++].iov_len)
        if (skipped < buffers[i].iov_len)
            return (struct iovec){(char *)buffers[i].iov_base + skipped,
                                  min_u64(buffers[i].iov_len - skipped, left)};
    return (struct iovec){0};
}

/* Stream sockets. Each piece is moved without waiting, and ppoll() waits in between. */

/* A call that has moved something leaves the error for the next one to report, and so must we. */
static bool is_broken(struct channel channel)
{
    struct pollfd watched = {channel.fd, 0, 0};
    RAW(SYS_ppoll, &watched, 1, &(struct timespec){0});
    return (watched.revents & POLLERR) && (watched.revents & POLLHUP);
}

/*
 * The kernel has overwritten the size of the room for control data, so there is nowhere to put any
 * more. What comes with some is left for the next call.
 */
static long receive_unless_control(int fd, struct iovec buffer, long flags)
{
    struct msghdr peek = {.msg_iov = &buffer, .msg_iovlen = 1};
    const long bytes = RAW(SYS_recvmsg, fd, &peek, flags | MSG_PEEK);
    if (bytes <= 0)
        return bytes;
    return peek.msg_flags & MSG_CTRUNC ? 0 : RAW(SYS_recvfrom, fd, buffer.iov_base, bytes, flags);
}

static long move_without_waiting(const struct transfer *transfer)
{
    const int fd = transfer->channel.fd;
    const struct iovec buffer = next_buffer(transfer);
    const struct msghdr *message = (const struct msghdr *)transfer->call->words[1];
    /* The program expects one connection and one notice of completion for its one call. */
    const long flags =
        (flags_of(transfer->call) & ~(long)(MSG_FASTOPEN | MSG_ZEROCOPY)) | MSG_DONTWAIT;
    if (transfer->channel.sends)
        return RAW(SYS_sendto, fd, buffer.iov_base, buffer.iov_len, flags | MSG_NOSIGNAL);
    if (transfer->traits->data == DATA_MESSAGE && message->msg_control)
        return message->msg_controllen ? 0 : receive_unless_control(fd, buffer, flags);
    return RAW(SYS_recvfrom, fd, buffer.iov_base, buffer.iov_len, flags);
}

/* A peek takes nothing out of the socket, so it starts again. */
static void peek_again(struct transfer *transfer, uint64_t least_bytes)
{
    struct call_result result = {.was_interrupted = true};
    while (result.was_interrupted && transfer->done < least_bytes) {
        result = repeat_call(*transfer->call, raw_now_ns());
        if (result.value > 0)
            transfer->done = (uint64_t)result.value;
    }
}

/*
 * TCP wakes nobody until it holds SO_RCVLOWAT bytes, and the interruption has taken some out that
 * would have counted. So such a socket is tried again now and then. False if the call should end.
 */
static bool await_stream(struct channel channel, uint64_t end_ns)
{
    const uint64_t retry_ns = !channel.sends && channel_option(channel, SO_RCVLOWAT) > 1
                                  ? raw_now_ns() + LOW_WATER_RETRY_NS
                                  : UNBOUNDED;
    const long error = channel_await(channel, min_u64(end_ns, retry_ns));
    return error == 0 || (error == -EAGAIN && retry_ns < end_ns);
}

static void finish_on_stream(struct transfer *transfer, uint64_t start_ns)
{
    const struct channel channel = transfer->channel;
    const long flags = flags_of(transfer->call);
    const uint64_t least_bytes =
        channel.sends || (flags & MSG_WAITALL)
            ? transfer->length
            : min_u64(transfer->length, (uint64_t)channel_option(channel, SO_RCVLOWAT));
    if (transfer->done >= least_bytes || (!channel.sends && (flags & MSG_OOB)))
        return;
    if (flags & MSG_PEEK) {
        peek_again(transfer, least_bytes);
        return;
    }
    /* Other protocols than TCP give a sender its whole timeout for each wait. */
    const bool has_one_timeout =
        !channel.sends || channel_option(channel, SO_PROTOCOL) == IPPROTO_TCP;
    const uint64_t end_ns = channel_deadline_ns(channel, start_ns);
    while (transfer->done < transfer->length && !is_broken(channel)) {
        const long bytes = move_without_waiting(transfer);
        if (bytes > 0)
            transfer->done += (uint64_t)bytes;
        else if (bytes != -EAGAIN || transfer->done >= least_bytes ||
                 !await_stream(channel, has_one_timeout
                                            ? end_ns
                                            : channel_deadline_ns(channel, raw_now_ns())))
            return;
    }
}

/* Everything else. The call itself is made again for each piece. */

/* Moves up to `most_bytes`. False if the piece ended short by itself, as the call would have. */
static bool move_piece(struct transfer *transfer, uint64_t most_bytes)
{
    const struct call_traits *traits = transfer->traits;
    struct system_call piece = *transfer->call;
    struct iovec buffer = next_buffer(transfer);
    buffer.iov_len = min_u64(buffer.iov_len, most_bytes);
    if (traits->count_word)
        piece.words[traits->count_word] = (long)buffer.iov_len;
    if (traits->data == DATA_VECTOR) {
        piece.words[1] = (long)&buffer;
        piece.words[2] = 1;
    } else if (traits->data != DATA_COPY) { /* whose offsets the kernel has moved on */
        piece.words[traits->data == DATA_RANDOM ? 0 : 1] = (long)buffer.iov_base;
    }
    if (traits->offset_word && piece.words[traits->offset_word] >= 0)
        piece.words[traits->offset_word] += (long)transfer->done;
    if (piece.number == SYS_splice) /* it does not wait for its pipe to fill again */
        piece.words[5] |= SPLICE_F_NONBLOCK;
    const struct call_result result = repeat_call(piece, raw_now_ns());
    if (result.value <= 0)
        return false;
    transfer->done += (uint64_t)result.value;
    return transfer->done < transfer->length &&
           (result.was_interrupted || (uint64_t)result.value == buffer.iov_len);
}

static void move_every_piece(struct transfer *transfer)
{
    while (move_piece(transfer, UNBOUNDED))
        ;
}

static uint64_t queued_bytes(long fd)
{
    int bytes = 0;
    RAW(SYS_ioctl, fd, FIONREAD, &bytes);
    return (uint64_t)bytes;
}

/*
 * A signal handler ends a transfer that has begun, but SA_RESTART restarts one that has not, and a
 * piece has not. So the waiting is done in ppoll(), which any handler ends.
 */
static void finish_sending(struct transfer *transfer)
{
    const struct system_call *call = transfer->call;
    const struct channel channel = transfer->channel;
    while ((call->number != SYS_splice || queued_bytes(call->words[0]) > 0) &&
           channel_await(channel, channel_deadline_ns(channel, raw_now_ns())) == 0 &&
           !is_broken(channel) && move_piece(transfer, UNBOUNDED))
        ;
}

/* A read of more than is still needed would wait for VMIN bytes all over again. */
static void finish_on_terminal(struct transfer *transfer)
{
    const struct channel channel = transfer->channel;
    const struct terminal_wait wait = channel_terminal_wait(channel);
    const uint64_t least_bytes = min_u64(wait.least_bytes, TERMINAL_MOST_BYTES);
    if (transfer->done >= least_bytes)
        return;
    while (transfer->done < least_bytes)
        if ((wait.gap_ns && channel_await(channel, raw_now_ns() + wait.gap_ns) != 0) ||
            !move_piece(transfer, wait.gap_ns ? 1 : least_bytes - transfer->done))
            return;
    for (uint64_t bytes = 0; (bytes = queued_bytes(channel.fd)) > 0 && move_piece(transfer, bytes);)
        ;
}

/*
 * A signal can interrupt a copy, and any transfer on FUSE or CIFS. But a write past the limit on a
 * file's size raises SIGXFSZ, and a read past the size of a file in /proc may wait for ever.
 */
static bool has_room_in_file(const struct transfer *transfer, uint64_t file_bytes)
{
    const int word = transfer->traits->offset_word;
    const long *words = transfer->call->words;
    struct rlimit limit = {0};
    if (transfer->channel.sends)
        return RAW(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0 &&
               file_bytes < limit.rlim_cur;
    return file_bytes > (word && words[word] >= 0
                             ? (uint64_t)words[word] + transfer->done
                             : (uint64_t)RAW(SYS_lseek, transfer->channel.fd, 0, SEEK_CUR));
}

static bool is_memory_device(const struct stat *file)
{
    return S_ISCHR(file->st_mode) && file->st_rdev >> 8 == MEMORY_DEVICES &&
           (file->st_rdev & 0xff) < FIRST_OTHER_MEMORY_DEVICE;
}

static void finish_on_descriptor(struct transfer *transfer, uint64_t start_ns)
{
    const struct channel channel = transfer->channel;
    const bool copies = transfer->traits->data == DATA_COPY;
    struct stat file = {0};
    /* A copy into a pipe fills it only once. */
    if ((copies && !channel.sends) || has_no_wait_flag(transfer->call) ||
        RAW(SYS_fstat, channel.fd, &file) != 0)
        return;
    if (S_ISREG(file.st_mode) || is_memory_device(&file)) {
        if (!S_ISREG(file.st_mode) || has_room_in_file(transfer, (uint64_t)file.st_size))
            move_every_piece(transfer);
    } else if (!transfer_may_wait(transfer->call)) {
        return;
    } else if (S_ISSOCK(file.st_mode) && !copies) {
        if (channel_option(channel, SO_TYPE) == SOCK_STREAM)
            finish_on_stream(transfer, start_ns);
    } else if (channel.sends) {
        finish_sending(transfer);
    } else {
        finish_on_terminal(transfer);
    }
}

long finish_transfer(const struct system_call *call, long done, uint64_t start_ns)
{
    struct transfer transfer = {.call = call,
                                .traits = call_traits_of(call->number),
                                .length = transfer_length(call),
                                .done = (uint64_t)done};
    if (transfer.done >= transfer.length)
        return done;
    if (transfer.traits->data == DATA_RANDOM) {
        move_every_piece(&transfer);
    } else {
        transfer.channel = channel_of(call);
        finish_on_descriptor(&transfer, start_ns);
    }
    return (long)transfer.done;
}

#endif
