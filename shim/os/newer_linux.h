/*
 * What Linux has gained since 4.18, whose headers are the oldest that we build with. A build made
 * there still uses these on a newer kernel. An older kernel refuses them, and every caller allows
 * for that: see tests/system/test_old_kernel.py.
 */
#ifndef SPILLWAY_OS_NEWER_LINUX_H
#define SPILLWAY_OS_NEWER_LINUX_H

#include <linux/magic.h>
#include <stdint.h>

#ifndef XFS_SUPER_MAGIC
#define XFS_SUPER_MAGIC 0x58465342
#endif

/* System calls this new have one number on all architectures. */
enum {
    SYSCALL_IO_URING_SETUP = 425,
    SYSCALL_IO_URING_ENTER = 426,
    SYSCALL_IO_URING_REGISTER = 427,
    SYSCALL_CLONE3 = 435,
    SYSCALL_CLOSE_RANGE = 436,
    SYSCALL_OPENAT2 = 437,
    SYSCALL_FACCESSAT2 = 439,
    SYSCALL_PROCESS_MADVISE = 440,
    SYSCALL_EPOLL_PWAIT2 = 441
};

/* For madvise(). */
enum {
    ADVICE_COLD = 20,
    ADVICE_PAGE_OUT = 21,
    ADVICE_POPULATE_READ = 22,
    ADVICE_POPULATE_WRITE = 23,
    ADVICE_DONTNEED_LOCKED = 24,
    ADVICE_COLLAPSE = 25,
    ADVICE_INSTALL_GUARDS = 102,
    ADVICE_REMOVE_GUARDS = 103
};

enum {
    CLONE_WITH_PIDFD = 0x1000,       /* CLONE_PIDFD */
    RANGE_UNSHARE = 2,               /* CLOSE_RANGE_UNSHARE */
    REMAP_KEEPS_OLD = 4,             /* MREMAP_DONTUNMAP */
    STATUS_DIRECT_ALIGNMENT = 0x2000 /* STATX_DIOALIGN */
};

/* The start of struct clone_args, for clone3(). */
struct clone_arguments {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_bytes, tls;
};

/* struct statx, of which older headers have the size but not this field. */
struct extended_status {
    uint32_t mask;
    uint32_t earlier_fields[38];
    uint32_t direct_offset_alignment;
    uint64_t later_fields[12];
};

#endif
