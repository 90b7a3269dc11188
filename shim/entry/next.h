/*
 * The functions that the program would have reached without us. They are looked up before main,
 * and not at their first call: that may come from inside an allocator, and dlsym() allocates.
 * Until then, these go straight to the kernel.
 */
#ifndef SPILLWAY_ENTRY_NEXT_H
#define SPILLWAY_ENTRY_NEXT_H

#include "shim/swap/as_anonymous.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <sys/uio.h>

typedef void *map_call(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset);

struct next {
    range_call *_Atomic madvise;
    range_call *_Atomic mprotect;
    remap_call *_Atomic mremap;
    int (*_Atomic prctl)(int option, long a, long b, long c, long d);
    long (*_Atomic syscall)(long number, long a, long b, long c, long d, long e, long f);
    ssize_t (*_Atomic read)(int fd, void *into, size_t bytes);
    ssize_t (*_Atomic pread)(int fd, void *into, size_t bytes, off_t offset);
    /* Kept apart, since another library's pread() may call pread64(), or the other way round. */
    ssize_t (*_Atomic pread64)(int fd, void *into, size_t bytes, off64_t offset);
    map_call *_Atomic mmap;
    map_call *_Atomic mmap64;
    int (*_Atomic munmap)(void *start, size_t bytes);
    pid_t (*_Atomic wait4)(pid_t which, int *status, int options, struct rusage *usage);
    pid_t (*_Atomic waitpid)(pid_t which, int *status, int options);
    int (*_Atomic ioctl)(int fd, unsigned long request, void *argument);
    ssize_t (*_Atomic vmsplice)(int fd, const struct iovec *ranges, size_t count, unsigned flags);
    __typeof__(process_vm_writev) *_Atomic process_vm_writev;
    ssize_t (*_Atomic pwrite)(int fd, const void *from, size_t bytes, off_t offset);
    ssize_t (*_Atomic pwrite64)(int fd, const void *from, size_t bytes, off64_t offset);
    off_t (*_Atomic lseek)(int fd, off_t offset, int origin);
    off64_t (*_Atomic lseek64)(int fd, off64_t offset, int origin);
    /* Null unless a library has a wait() of its own, which may take any arguments. */
    pid_t (*other_wait)(int *status);
};

extern struct next next __attribute__((visibility("hidden")));

void find_next_functions(void);

/* These have no system call to stand in for them, and are looked up when they are needed. */
__typeof__(pthread_getattr_np) *next_pthread_getattr_np(void);
__typeof__(clone) *next_clone(void);
pid_t (*next_bare_fork(void))(void);
__typeof__(fread) *next_fread(void);

/* Functions that are one system call in glibc, and that a library such as fakeroot may wrap. */
enum plain_function {
    NEXT_CAPSET,
    NEXT_UNSHARE,
    NEXT_SETNS,
    NEXT_MLOCKALL,
    NEXT_MUNLOCKALL,
    PLAIN_FUNCTIONS
};
typedef int plain_call(long a, long b);
plain_call *next_plain(enum plain_function function);

/* For a program that asked for the system call, and not for libc's function. */
range_call kernel_madvise;
range_call kernel_mprotect;
remap_call kernel_mremap;
int kernel_ioctl(int fd, unsigned long request, void *argument);
pid_t kernel_fork(void); /* glibc's record of the thread is wrong in its child */
map_call kernel_mmap;
int kernel_munmap(void *start, size_t bytes);

#endif
