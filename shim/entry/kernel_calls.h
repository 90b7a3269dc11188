/* System calls that a wrapper passes on through the next syscall(), and not by their own names. */
#ifndef SPILLWAY_ENTRY_KERNEL_CALLS_H
#define SPILLWAY_ENTRY_KERNEL_CALLS_H

#include "shim/entry/next.h"
#include "shim/swap/as_anonymous.h"

long next_syscall(long number, long a, long b, long c, long d, long e, long f);
pid_t (*next_bare_fork(void))(void);

/* For a program that asked for the system call, and not for libc's function. */
range_call kernel_madvise;
range_call kernel_mprotect;
remap_call kernel_mremap;
int kernel_ioctl(int fd, unsigned long request, void *argument);
pid_t kernel_fork(void); /* glibc's record of the thread is wrong in its child */
map_call kernel_mmap;
int kernel_munmap(void *start, size_t bytes);

#endif
