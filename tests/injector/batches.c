/* Spoils asynchronous I/O. It shares syscall() with madvise, whose faults are passed on. */
#include "shim/os/os.h"
#include "tests/injector/events.h"
#include "tests/injector/files.h"
#include "tests/injector/memory.h"
#include "tests/injector/scope.h"
#include "tests/injector/wrap.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

WRAPS(syscall);

/* The batch in flight. */
static _Thread_local struct {
    bool lost;                  /* its results can't be had */
    const struct iocb *failing; /* or NULL */
} flight;

static long failure(int error)
{
    errno = error;
    return -1;
}

/* The kernel really moves less, and reports that itself. */
static long submit_short(long context, long count, struct iocb **requests, struct iocb *victim)
{
    const uint64_t bytes = victim->aio_nbytes;
    victim->aio_nbytes = shortened(bytes);
    const long accepted = __real_syscall(SYS_io_submit, context, count, requests);
    victim->aio_nbytes = bytes;
    return accepted;
}

static long submit(long context, long count, struct iocb **requests)
{
    const bool writes = requests[0]->aio_lio_opcode == IOCB_CMD_PWRITE;
    if (event_strikes(EVENT_BATCH_REFUSED))
        return failure(EAGAIN);
    if (count > 1 && event_strikes(EVENT_BATCH_PARTLY_ACCEPTED))
        count = 1 + (long)event_below(EVENT_BATCH_PARTLY_ACCEPTED, (uint64_t)count - 1);
    if (writes)
        delay_direct_write();
    const enum event fails = writes ? EVENT_BATCH_WRITE_TORN : EVENT_BATCH_READ_FAILS;
    struct iocb *victim = requests[event_below(fails, (uint64_t)count)];
    /* Destroying a context is slow, so a call loses one at most. */
    flight.lost = !event_has_happened(EVENT_BATCH_LOST) && event_strikes(EVENT_BATCH_LOST);
    const bool spoiled = !flight.lost && event_strikes(fails);
    flight.failing = spoiled ? victim : NULL;
    if (flight.lost ||
        (!spoiled && event_strikes(writes ? EVENT_BATCH_WRITE_SHORT : EVENT_BATCH_READ_SHORT)))
        return submit_short(context, count, requests, victim);
    return __real_syscall(SYS_io_submit, context, count, requests);
}

static void spoil(const struct iocb *request)
{
    if (request->aio_lio_opcode == IOCB_CMD_PWRITE)
        tear((int)request->aio_fildes, request->aio_nbytes, (uint64_t)request->aio_offset);
    else
        memset((void *)(uintptr_t)request->aio_buf, 0xff, request->aio_nbytes);
}

static long collect(long context, long least, long most, struct io_event *events, long timeout)
{
    static _Thread_local bool was_interrupted;
    if (flight.lost)
        return failure(ENOSYS);
    /* A signal ends the wait with nothing, or with the results so far. */
    was_interrupted = !was_interrupted && event_strikes(EVENT_INTERRUPTED);
    if (was_interrupted && event_below(EVENT_INTERRUPTED, 2) == 0)
        return failure(EINTR);
    if (was_interrupted)
        least = most = (least + 1) / 2;
    const long ended = __real_syscall(SYS_io_getevents, context, least, most, events, timeout);
    for (long i = 0; i < ended; i++) {
        if (flight.failing && events[i].obj == (uintptr_t)flight.failing) {
            spoil(flight.failing);
            events[i].res = -EIO;
        }
    }
    return ended;
}

/* Like libc's, it takes six words however many were passed. */
__attribute__((no_sanitize_address)) long __wrap_syscall(long number, ...)
{
    long words[SYSCALL_WORDS];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < SYSCALL_WORDS; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    if (scope_transfer() && number == SYS_io_setup && event_strikes(EVENT_NO_CONTEXT))
        return failure(EAGAIN);
    if (scope_transfer() && number == SYS_io_submit)
        return submit(words[0], words[1], (struct iocb **)words[2]);
    if (scope_transfer() && number == SYS_io_getevents)
        return collect(words[0], words[1], words[2], (struct io_event *)words[3], words[4]);
    if ((scope_transfer() || scope_call()) && number == SYS_madvise &&
        refuses_advice((int)words[2]))
        return failure(EINVAL);
    return __real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
