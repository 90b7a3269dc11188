#include "tests/injector/files.h"
#include "shim/budget/budget.h"
#include "shim/transfer/strips.h"
#include "tests/injector/events.h"
#include "tests/injector/scope.h"
#include "tests/injector/wrap.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>

WRAPS(pread);
WRAPS(pwrite);
WRAPS(descriptor_get);
WRAPS(budget_window);
WRAPS(direct_store_strips);

enum { GARBAGE_BYTES = 1 << 20, LARGEST_PAGE_BYTES = 1 << 16, LONGEST_DELAY_US = 2000 };

static bool is_direct(int fd)
{
    return fcntl(fd, F_GETFL) & O_DIRECT;
}

static ssize_t failure(int error)
{
    errno = error;
    return -1;
}

void tear(int fd, uint64_t bytes, uint64_t offset)
{
    static alignas(LARGEST_PAGE_BYTES) char garbage[GARBAGE_BYTES];
    if (!garbage[0])
        memset(garbage, 0xff, sizeof garbage);
    for (uint64_t done = 0; done < bytes; done += sizeof garbage)
        if (__real_pwrite(fd, garbage, min_u64(sizeof garbage, bytes - done),
                          (off_t)(offset + done)) < 0)
            err(1, "tearing a write");
}

uint64_t shortened(uint64_t bytes)
{
    return round_down(bytes / 2, page_bytes());
}

void delay_direct_write(void)
{
    if (event_strikes(EVENT_DIRECT_WRITE_LATE))
        usleep((useconds_t)event_below(EVENT_DIRECT_WRITE_LATE, LONGEST_DELAY_US));
}

/* Never twice running, so that a loop that tries again ends. */
static bool is_interrupted(void)
{
    static _Thread_local bool was;
    return was = !was && event_strikes(EVENT_INTERRUPTED);
}

/* Never twice running either, so that halving does not multiply the requests. */
static size_t part_moved(size_t bytes, bool direct, enum event direct_event)
{
    static _Thread_local bool was;
    const size_t part = direct ? shortened(bytes) : bytes / 2;
    was = !was && part > 0 && event_strikes(direct ? direct_event : EVENT_CACHED_SHORT);
    return was ? part : bytes;
}

ssize_t __wrap_pread(int fd, void *into, size_t bytes, off_t offset)
{
    if (!scope_transfer() || fd < 0)
        return __real_pread(fd, into, bytes, offset);
    if (is_interrupted())
        return failure(EINTR);
    const bool direct = is_direct(fd);
    const enum event fails = direct ? EVENT_DIRECT_READ_FAILS : EVENT_CACHED_READ_FAILS;
    if (!event_strikes(fails))
        return __real_pread(fd, into, part_moved(bytes, direct, EVENT_DIRECT_READ_SHORT), offset);
    memset(into, 0xff, bytes);
    return event_below(fails, 4) == 0 ? 0 : failure(EIO);
}

ssize_t __wrap_pwrite(int fd, const void *from, size_t bytes, off_t offset)
{
    if (!scope_transfer() || fd < 0)
        return __real_pwrite(fd, from, bytes, offset);
    if (is_interrupted())
        return failure(EINTR);
    const bool direct = is_direct(fd);
    if (direct && event_strikes(EVENT_DIRECT_WRITE_REFUSED))
        return failure(EINVAL);
    if (event_strikes(direct ? EVENT_DIRECT_WRITE_TORN : EVENT_CACHED_WRITE_FAILS)) {
        tear(fd, bytes, (uint64_t)offset);
        return failure(EIO);
    }
    /* A refused batch comes here strip by strip, and a delay for each would add up. */
    if (direct && (bytes >= MIB || event_below(EVENT_DIRECT_WRITE_LATE, 16) == 0))
        delay_direct_write();
    return __real_pwrite(fd, from, part_moved(bytes, direct, EVENT_DIRECT_WRITE_SHORT), offset);
}

/* As if the program had closed it. */
int __wrap_descriptor_get(const struct descriptor *descriptor)
{
    const int fd = __real_descriptor_get(descriptor);
    if (!scope_transfer() || fd < 0)
        return fd;
    const enum event lost = is_direct(fd) ? EVENT_NO_DIRECT_DESCRIPTOR : EVENT_NO_CACHED_DESCRIPTOR;
    return event_strikes(lost) ? -1 : fd;
}

/* With page_cache=auto, the answer can change between one transfer and the next. */
struct window __wrap_budget_window(void)
{
    struct window window = __real_budget_window();
    if (scope_transfer() && event_strikes(EVENT_PAGE_CACHE_HAS_ROOM))
        window.keeps_page_cache = true;
    return window;
}

uint64_t __wrap_direct_store_strips(const struct transfer *transfer, struct strip_range range,
                                    const struct channel *channel, struct transfer_tools *tools)
{
    const uint64_t end = __real_direct_store_strips(transfer, range, channel, tools);
    if (end > range.first)
        event_count(transfer->padding >= channel->sector_bytes ? EVENT_STRIDED_STORE_IN_PLACE
                                                               : EVENT_STRIDED_STORE_BY_BUFFER);
    return end;
}
