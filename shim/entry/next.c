#include "shim/entry/next.h"

#include "shim/os/raw.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>

static long kernel_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    const long result = raw_syscall(number, a, b, c, d, e, f);
    if (!raw_failed(result))
        return result;
    errno = (int)-result;
    return -1;
}

int kernel_madvise(void *start, size_t bytes, int argument)
{
    return (int)next.syscall(SYS_madvise, (long)start, (long)bytes, argument, 0, 0, 0);
}

int kernel_mprotect(void *start, size_t bytes, int argument)
{
    return (int)next.syscall(SYS_mprotect, (long)start, (long)bytes, argument, 0, 0, 0);
}

void *kernel_mremap(void *start, size_t bytes, size_t new_bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const void *target = va_arg(rest, void *);
    va_end(rest);
    return (void *)next.syscall(SYS_mremap, (long)start, (long)bytes, (long)new_bytes, flags,
                                (long)target, 0);
}

static int kernel_prctl(int option, long a, long b, long c, long d)
{
    return (int)kernel_syscall(SYS_prctl, option, a, b, c, d, 0);
}

static ssize_t kernel_read(int fd, void *into, size_t bytes)
{
    return kernel_syscall(SYS_read, fd, (long)into, (long)bytes, 0, 0, 0);
}

static ssize_t kernel_pread(int fd, void *into, size_t bytes, off_t offset)
{
    return kernel_syscall(SYS_pread64, fd, (long)into, (long)bytes, offset, 0, 0);
}

void *kernel_mmap(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return (void *)next.syscall(SYS_mmap, (long)wanted, (long)bytes, protection, flags, fd, offset);
}

int kernel_munmap(void *start, size_t bytes)
{
    return (int)next.syscall(SYS_munmap, (long)start, (long)bytes, 0, 0, 0, 0);
}

static pid_t kernel_wait4(pid_t which, int *status, int options, struct rusage *usage)
{
    return (pid_t)kernel_syscall(SYS_wait4, which, (long)status, options, (long)usage, 0, 0);
}

static pid_t kernel_waitpid(pid_t which, int *status, int options)
{
    return kernel_wait4(which, status, options, NULL);
}

pid_t kernel_fork(void)
{
    return (pid_t)kernel_syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0, 0);
}

int kernel_ioctl(int fd, unsigned long request, void *argument)
{
    return (int)next.syscall(SYS_ioctl, fd, (long)request, (long)argument, 0, 0, 0);
}

static ssize_t kernel_vmsplice(int fd, const struct iovec *ranges, size_t count, unsigned flags)
{
    return kernel_syscall(SYS_vmsplice, fd, (long)ranges, (long)count, flags, 0, 0);
}

static ssize_t kernel_vm_writev(pid_t target, const struct iovec *local, unsigned long local_count,
                                const struct iovec *remote, unsigned long remote_count,
                                unsigned long flags)
{
    return kernel_syscall(SYS_process_vm_writev, target, (long)local, (long)local_count,
                          (long)remote, (long)remote_count, (long)flags);
}

static ssize_t kernel_pwrite(int fd, const void *from, size_t bytes, off_t offset)
{
    return kernel_syscall(SYS_pwrite64, fd, (long)from, (long)bytes, offset, 0, 0);
}

static off_t kernel_lseek(int fd, off_t offset, int origin)
{
    return kernel_syscall(SYS_lseek, fd, offset, origin, 0, 0, 0);
}

struct next next = {kernel_madvise,   kernel_mprotect, kernel_mremap,
                    kernel_prctl,     kernel_syscall,  kernel_read,
                    kernel_pread,     kernel_pread,    kernel_mmap,
                    kernel_mmap,      kernel_munmap,   kernel_wait4,
                    kernel_waitpid,   kernel_ioctl,    kernel_vmsplice,
                    kernel_vm_writev, kernel_pwrite,   kernel_pwrite,
                    kernel_lseek,     kernel_lseek,    NULL};

void find_next_functions(void)
{
    next.madvise = dlsym(RTLD_NEXT, "madvise");
    next.mprotect = dlsym(RTLD_NEXT, "mprotect");
    next.mremap = dlsym(RTLD_NEXT, "mremap");
    next.prctl = dlsym(RTLD_NEXT, "prctl");
    next.syscall = dlsym(RTLD_NEXT, "syscall");
    next.read = dlsym(RTLD_NEXT, "read");
    next.pread = dlsym(RTLD_NEXT, "pread");
    next.pread64 = dlsym(RTLD_NEXT, "pread64");
    next.mmap = dlsym(RTLD_NEXT, "mmap");
    next.mmap64 = dlsym(RTLD_NEXT, "mmap64");
    next.munmap = dlsym(RTLD_NEXT, "munmap");
    next.wait4 = dlsym(RTLD_NEXT, "wait4");
    next.waitpid = dlsym(RTLD_NEXT, "waitpid");
    next.ioctl = dlsym(RTLD_NEXT, "ioctl");
    next.vmsplice = dlsym(RTLD_NEXT, "vmsplice");
    next.process_vm_writev = dlsym(RTLD_NEXT, "process_vm_writev");
    next.pwrite = dlsym(RTLD_NEXT, "pwrite");
    next.pwrite64 = dlsym(RTLD_NEXT, "pwrite64");
    next.lseek = dlsym(RTLD_NEXT, "lseek");
    next.lseek64 = dlsym(RTLD_NEXT, "lseek64");
    void *found_wait = dlsym(RTLD_NEXT, "wait");
    next.other_wait = found_wait != dlsym(RTLD_NEXT, "__wait") ? found_wait : NULL;
    next_fread();
    next_clone();
    next_bare_fork();
    next_pthread_getattr_np();
    for (enum plain_function function = 0; function < PLAIN_FUNCTIONS; function++)
        next_plain(function);
}

plain_call *next_plain(enum plain_function function)
{
    static const char *const names[PLAIN_FUNCTIONS] = {"capset", "unshare", "setns", "mlockall",
                                                       "munlockall"};
    static struct {
        plain_call *_Atomic address;
    } found[PLAIN_FUNCTIONS];
    if (!found[function].address)
        found[function].address = dlsym(RTLD_NEXT, names[function]);
    return found[function].address;
}

__typeof__(pthread_getattr_np) *next_pthread_getattr_np(void)
{
    static __typeof__(pthread_getattr_np) *_Atomic found;
    if (!found)
        found = dlsym(RTLD_NEXT, "pthread_getattr_np");
    return found;
}

__typeof__(clone) *next_clone(void)
{
    static __typeof__(clone) *_Atomic found;
    if (!found)
        found = dlsym(RTLD_NEXT, "clone");
    return found;
}

/* A program can find our _Fork() even where glibc is too old to have one. */
pid_t (*next_bare_fork(void))(void)
{
    static pid_t (*_Atomic found)(void);
    if (!found)
        found = dlsym(RTLD_NEXT, "_Fork");
    if (!found)
        found = kernel_fork;
    return found;
}

__typeof__(fread) *next_fread(void)
{
    static __typeof__(fread) *_Atomic found;
    if (!found)
        found = dlsym(RTLD_NEXT, "fread");
    return found;
}
