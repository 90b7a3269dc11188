/*
 * Every system call that we make, ourselves or through libc. A program's seccomp filter is tried on
 * these, so one that is missing here could get the program killed. A test compares them with the
 * sources, and runs jobs under a filter that allows nothing else.
 */
#ifndef SPILLWAY_OS_SANDBOX_OWN_CALLS_H
#define SPILLWAY_OS_SANDBOX_OWN_CALLS_H

#include "shim/os/os.h"
#include "shim/os/sandbox/sandbox.h"

#include <linux/fs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

struct own_call {
    int number;
    enum purpose purpose;
    bool is_vital;     /* we, or libc, can't cope if it fails */
    bool has_argument; /* one of its arguments is always the same */
    unsigned argument;
    uint32_t value;
};

#define CALL(its_purpose, its_number)                                                              \
    {                                                                                              \
        .number = (its_number), .purpose = (its_purpose)                                           \
    }
#define ANY(number) CALL(FOR_ANYTHING, number)
#define VITAL(its_number)                                                                          \
    {                                                                                              \
        .number = (its_number), .purpose = FOR_ANYTHING, .is_vital = true                          \
    }
#define WITH(purpose, number, argument, value)                                                     \
    {                                                                                              \
        number, purpose, false, true, argument, value                                              \
    }
#define HELPER_THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define THREAD_FLAGS                                                                               \
    (HELPER_THREAD_FLAGS | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |                    \
     CLONE_CHILD_CLEARTID)

// clang-format off
static const struct own_call own_calls[] = {
    /* Threads and time. */
    VITAL(SYS_futex), VITAL(SYS_exit), VITAL(SYS_getpid), VITAL(SYS_gettid),
    VITAL(SYS_clock_nanosleep), VITAL(SYS_rt_sigprocmask), ANY(SYS_clock_gettime),
    ANY(SYS_nanosleep), ANY(SYS_exit_group), ANY(SYS_set_robust_list), ANY(SYS_rseq),
    ANY(SYSCALL_CLONE3), WITH(FOR_ANYTHING, SYS_clone, 0, THREAD_FLAGS),
    ANY(SYS_sched_getattr), ANY(SYS_sched_setattr), ANY(SYS_sched_getaffinity),
    WITH(FOR_ANYTHING, SYS_prctl, 0, PR_SET_NAME), WITH(FOR_ANYTHING, SYS_prctl, 0, PR_GET_NAME),
    WITH(FOR_ANYTHING, SYS_prctl, 0, PR_GET_DUMPABLE),
    WITH(FOR_ANYTHING, SYS_prctl, 0, PR_GET_SECCOMP),
    /* Processes and signals. */
    ANY(SYS_getppid), ANY(SYS_getsid), ANY(SYS_getuid), ANY(SYS_geteuid), ANY(SYS_getresuid),
    ANY(SYS_getresgid), ANY(SYS_getrusage), ANY(SYS_prlimit64), ANY(SYS_uname), ANY(SYS_getrandom),
    ANY(SYS_rt_sigaction), ANY(SYS_rt_sigpending), ANY(SYS_rt_sigtimedwait), ANY(SYS_kill),
    ANY(SYS_sigaltstack), ANY(SYS_tgkill), ANY(SYS_wait4), ANY(SYS_waitid),
    /* Memory. */
    VITAL(SYS_mmap), VITAL(SYS_munmap), ANY(SYS_mremap), ANY(SYS_mprotect), ANY(SYS_madvise),
    ANY(SYS_msync), ANY(SYS_mincore), ANY(SYS_munlock), ANY(SYS_brk),
    /* Files. */
    VITAL(SYS_close), ANY(SYS_openat), ANY(SYS_read), ANY(SYS_write), ANY(SYS_pread64),
    ANY(SYS_pwrite64), ANY(SYS_lseek), ANY(SYS_fstat), ANY(SYS_newfstatat), ANY(SYS_statx),
    ANY(SYS_statfs), ANY(SYS_fstatfs), ANY(SYS_fallocate), ANY(SYS_ftruncate), ANY(SYS_fdatasync),
    ANY(SYS_fadvise64), ANY(SYS_sync_file_range), ANY(SYS_flock), ANY(SYS_fcntl), ANY(SYS_getcwd),
    ANY(SYS_getdents64), ANY(SYS_faccessat), ANY(SYSCALL_FACCESSAT2), ANY(SYS_linkat),
    ANY(SYS_symlinkat), ANY(SYS_readlinkat), ANY(SYS_unlinkat), ANY(SYS_renameat),
    ANY(SYS_renameat2), ANY(SYS_getsockopt), ANY(SYSCALL_CLOSE_RANGE), ANY(SYS_io_setup),
    ANY(SYS_io_submit), ANY(SYS_io_getevents), ANY(SYS_io_destroy),
    WITH(FOR_ANYTHING, SYS_ioctl, 1, FS_IOC_GETFLAGS),
    WITH(FOR_ANYTHING, SYS_ioctl, 1, FS_IOC_SETFLAGS),
    WITH(FOR_ANYTHING, SYS_ioctl, 1, FICLONERANGE),
#ifdef __x86_64__
    ANY(SYS_stat), ANY(SYS_lstat), ANY(SYS_access), ANY(SYS_link), ANY(SYS_readlink),
    ANY(SYS_unlink), ANY(SYS_rename), ANY(SYS_dup2), ANY(SYS_getpgrp), CALL(FOR_PROCESS, SYS_alarm),
    CALL(FOR_PAUSE, SYS_poll),
#else
    ANY(SYS_dup3), ANY(SYS_getpgid), CALL(FOR_PROCESS, SYS_setitimer),
#endif

    {.number = SYS_restart_syscall, .purpose = FOR_PAUSE, .is_vital = true},
    {.number = SYS_ppoll, .purpose = FOR_PAUSE, .is_vital = true},
    {.number = SYS_sendto, .purpose = FOR_PAUSE, .is_vital = true},
    {.number = SYS_recvfrom, .purpose = FOR_PAUSE, .is_vital = true},
    CALL(FOR_PAUSE, SYS_recvmsg), CALL(FOR_PAUSE, SYS_sendmsg),
    WITH(FOR_PAUSE, SYS_ioctl, 1, FIONREAD),
    WITH(FOR_PAUSE, SYS_ioctl, 1, TCGETS), WITH(FOR_PAUSE, SYS_ioctl, 1, TIOCGPTN),

    WITH(FOR_PROCESS, SYS_clone, 0, 0), WITH(FOR_PROCESS, SYS_prctl, 0, PR_SET_DUMPABLE),
    WITH(FOR_PROCESS, SYS_clone, 0, CLONE_VM | CLONE_UNTRACED),

    WITH(FOR_HELPER, SYS_clone, 0, HELPER_THREAD_FLAGS),
    WITH(FOR_HELPER, SYS_prctl, 0, PR_SET_PDEATHSIG), CALL(FOR_HELPER, SYS_ptrace),
    CALL(FOR_HELPER, SYS_setsid), CALL(FOR_HELPER, SYS_setrlimit),
    CALL(FOR_HELPER, SYS_get_mempolicy), CALL(FOR_HELPER, SYS_memfd_create),

    CALL(FOR_LOCKS, SYS_mlock), CALL(FOR_LOCKS, SYS_mlock2), CALL(FOR_LOCKS, SYS_mlockall),
    CALL(FOR_LOCKS, SYS_munlockall),

    WITH(FOR_TRACER, SYS_prctl, 0, PR_SET_PTRACER),
    WITH(FOR_OWN_TABLE, SYS_unshare, 0, CLONE_FILES),
};
// clang-format on

#undef CALL
#undef ANY
#undef VITAL
#undef WITH

#endif
