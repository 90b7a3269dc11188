#include "shim/entry/internal.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>

long next_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return NEXT(syscall)(number, a, b, c, d, e, f);
}

/* A program can find our _Fork() even where glibc is too old to have one. */
pid_t (*next_bare_fork(void))(void)
{
    static pid_t (*_Atomic found)(void);
    if (!found) {
        pid_t (*const in_library)(void) = next_function("_Fork").address;
        found = in_library ? in_library : kernel_fork;
    }
    return found;
}

int kernel_madvise(void *start, size_t bytes, int argument)
{
    return (int)next_syscall(SYS_madvise, (long)start, (long)bytes, argument, 0, 0, 0);
}

int kernel_mprotect(void *start, size_t bytes, int argument)
{
    return (int)next_syscall(SYS_mprotect, (long)start, (long)bytes, argument, 0, 0, 0);
}

void *kernel_mremap(void *start, size_t bytes, size_t new_bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const void *target = va_arg(rest, void *);
    va_end(rest);
    return (void *)next_syscall(SYS_mremap, (long)start, (long)bytes, (long)new_bytes, flags,
                                (long)target, 0);
}

void *kernel_mmap(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return (void *)next_syscall(SYS_mmap, (long)wanted, (long)bytes, protection, flags, fd, offset);
}

int kernel_munmap(void *start, size_t bytes)
{
    return (int)next_syscall(SYS_munmap, (long)start, (long)bytes, 0, 0, 0, 0);
}

void *kernel_shmat(int id, const void *wanted, int flags)
{
    return (void *)next_syscall(SYS_shmat, id, (long)wanted, flags, 0, 0, 0);
}

int kernel_ioctl(int fd, unsigned long request, void *argument)
{
    return (int)next_syscall(SYS_ioctl, fd, (long)request, (long)argument, 0, 0, 0);
}

pid_t kernel_fork(void)
{
    const long child = RAW(SYS_clone, SIGCHLD);
    if (!raw_failed(child))
        return (pid_t)child;
    errno = (int)-child;
    return -1;
}
