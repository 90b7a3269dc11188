/* Calls whose timeout a pause would start again. call_with_stamp() notes when each began. */
#include "shim/entry/internal.h"

#include "shim/pause/pause.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/socket.h>

/* Each has a test of its arguments for a timeout. */
#define TIMED_FUNCTIONS(X)                                                                         \
    X(epoll_wait, (int)d > 0)                                                                      \
    X(epoll_pwait, (int)d > 0)                                                                     \
    X(epoll_pwait2, d != 0)                                                                        \
    X(sigtimedwait, c != 0)                                                                        \
    X(semtimedop, d != 0)                                                                          \
    X(accept, sockets_have_timeouts)                                                               \
    X(accept4, sockets_have_timeouts)                                                              \
    X(connect, sockets_have_timeouts)                                                              \
    X(readv, sockets_have_timeouts)                                                                \
    X(recv, sockets_have_timeouts)                                                                 \
    X(recvfrom, sockets_have_timeouts)                                                             \
    X(recvmsg, sockets_have_timeouts)                                                              \
    X(recvmmsg, sockets_have_timeouts)                                                             \
    X(write, sockets_have_timeouts)                                                                \
    X(writev, sockets_have_timeouts)                                                               \
    X(send, sockets_have_timeouts)                                                                 \
    X(sendto, sockets_have_timeouts)                                                               \
    X(sendmsg, sockets_have_timeouts)                                                              \
    X(sendmmsg, sockets_have_timeouts)

struct timed_function {
    const char *symbol;
    timed_call *_Atomic next;
    /* Another library's function of that name may take other arguments, or make several calls. */
    atomic_bool is_glibcs;
};

atomic_bool sockets_have_timeouts;

/* glibc's own, since a library such as libfaketime would give another time than the kernel's. */
static __typeof__(clock_gettime) *_Atomic read_clock;

static long lacking(long a, long b, long c, long d, long e, long f)
{
    (void)a, (void)b, (void)c, (void)d, (void)e, (void)f;
    errno = ENOSYS;
    return -1;
}

static void find(struct timed_function *function)
{
    const struct next_function found = next_function(function->symbol);
    function->is_glibcs = found.is_glibcs;
    function->next = found.address ? found.address : lacking;
}

static __attribute__((noinline)) long call_slowly(struct timed_function *function, bool has_timeout,
                                                  const long words[SYSCALL_WORDS])
{
    struct timespec now = {0};
    if (!function->next)
        find(function);
    if (!has_timeout || !function->is_glibcs || has_withdrawn() || !read_clock ||
        read_clock(CLOCK_MONOTONIC, &now) != 0)
        return function->next(words[0], words[1], words[2], words[3], words[4], words[5]);
    const uint64_t start_ns = (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
    return call_with_stamp(function->next, words, &start_ns);
}

/* With no timeout the call is a jump, which leaves all of its arguments in place. */
#define DEFINE(name, has_timeout)                                                                  \
    static struct timed_function timed_##name = {.symbol = #name};                                 \
    static                                                                                         \
        __attribute__((noinline)) long slow_##name(long a, long b, long c, long d, long e, long f) \
    {                                                                                              \
        return call_slowly(&timed_##name, has_timeout, (const long[]){a, b, c, d, e, f});          \
    }                                                                                              \
    EXPORTED timed_call exported_##name __asm__(#name);                                            \
    KEEPS_TAIL_CALLS long exported_##name(long a, long b, long c, long d, long e, long f)          \
    {                                                                                              \
        timed_call *function = timed_##name.next;                                                  \
        if (!function || ((has_timeout) && timed_##name.is_glibcs))                                \
            function = slow_##name;                                                                \
        TAIL_CALL return function(a, b, c, d, e, f);                                               \
    }

TIMED_FUNCTIONS(DEFINE)

static struct timed_function timed_read = {.symbol = "read"};
static struct timed_function option_setter = {.symbol = "setsockopt"};

ssize_t stamped_read(int fd, void *into, size_t bytes)
{
    return call_slowly(&timed_read, true, (const long[SYSCALL_WORDS]){fd, (long)into, (long)bytes});
}

EXPORTED int setsockopt(int fd, int level, int name, const void *value, socklen_t bytes)
{
    if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO))
        sockets_have_timeouts = true;
    return (int)call_slowly(&option_setter, false,
                            (const long[SYSCALL_WORDS]){fd, level, name, (long)value, bytes});
}

void find_timed_functions(void)
{
#define FIND(name, has_timeout) find(&timed_##name);
    TIMED_FUNCTIONS(FIND)
    read_clock = dlvsym(RTLD_NEXT, "clock_gettime", "GLIBC_2.17");
}
