/* Calls that name memory in a vector or another structure, and that the swap has to know of. */
#include "shim/entry/internal.h"

#include "shim/swap/obstacles/obstacles.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>

/* Older headers lack process_madvise(), and ioctl() takes one word, however many were passed. */
EXPORTED ssize_t exported_process_madvise(int process, const struct iovec *ranges, size_t count,
                                          int advice, unsigned flags) __asm__("process_madvise");
EXPORTED int exported_ioctl(int fd, unsigned long request, void *argument) __asm__("ioctl");

/* If false, the kernel is left to answer: we could not read the argument, or may not ask. */
static bool can_be_read(const void *start, size_t bytes)
{
    const uintptr_t end = (uintptr_t)start + bytes;
    if (has_withdrawn())
        return false;
    for (uintptr_t at = (uintptr_t)start; at < end; at = round_down(at, 4 * KIB) + 4 * KIB)
        if (!word_is_readable(round_down(at, sizeof(uint64_t))))
            return false;
    return end >= (uintptr_t)start;
}

static bool is_vector(const struct iovec *ranges, size_t count)
{
    return count <= IOV_MAX && can_be_read(ranges, count * sizeof *ranges);
}

/* The kernel takes any other advice only from the process itself, and checks that with no range. */
ssize_t exported_process_madvise(int process, const struct iovec *ranges, size_t count, int advice,
                                 unsigned flags)
{
    const bool is_ours = advice != ADVICE_COLD && advice != ADVICE_PAGE_OUT &&
                         advice != MADV_WILLNEED && advice != ADVICE_COLLAPSE &&
                         is_vector(ranges, count);
    const int saved_errno = errno;
    ssize_t done = next_syscall(SYSCALL_PROCESS_MADVISE, process, (long)ranges,
                                is_ours ? 0 : (long)count, advice, flags, 0);
    for (size_t i = 0; is_ours && done >= 0 && i < count; i++) {
        if (ranges[i].iov_len == 0)
            continue;
        if (program_madvise(kernel_madvise, ranges[i].iov_base, ranges[i].iov_len, advice) != 0) {
            errno = done > 0 ? saved_errno : errno;
            return done > 0 ? done : -1;
        }
        done += (ssize_t)ranges[i].iov_len;
    }
    return done;
}

static long enter_gate(pid_t target)
{
    const long gate = write_gate_enter(target);
    if (gate < 0 && !has_withdrawn())
        ranks_note_ungated_write(target);
    return gate;
}

EXPORTED ssize_t process_vm_writev(pid_t target, const struct iovec *local,
                                   unsigned long local_count, const struct iovec *remote,
                                   unsigned long remote_count, unsigned long flags)
{
    const long gate = enter_gate(target);
    const ssize_t result =
        NEXT(process_vm_writev)(target, local, local_count, remote, remote_count, flags);
    write_gate_exit(gate);
    return result;
}

/* Lends only as many pages as the pipe has room for, since it takes no more. */
static void lend_to_pipe(int fd, const struct iovec *ranges, size_t count)
{
    if (!anything_was_swapped() || !is_vector(ranges, count))
        return;
    const long capacity = RAW(SYS_fcntl, fd, F_GETPIPE_SZ);
    uint64_t left_bytes = capacity > 0 ? (uint64_t)capacity : 0;
    for (size_t i = 0; i < count && left_bytes > 0; i++) {
        const uint64_t bytes = min_u64(ranges[i].iov_len, left_bytes);
        anonymous_lend(ranges[i].iov_base, bytes);
        left_bytes -= bytes;
    }
}

EXPORTED ssize_t vmsplice(int fd, const struct iovec *ranges, size_t count, unsigned flags)
{
    lend_to_pipe(fd, ranges, count);
    return NEXT(vmsplice)(fd, ranges, count, flags);
}

typedef int control_call(int fd, unsigned long request, void *argument);

/* ioctl(). userfaultfd takes only anonymous memory, which is never swapped once registered. */
static int control(control_call *call, int fd, unsigned long request, void *argument)
{
    const struct uffdio_register *wish = argument;
    if ((unsigned)request != (unsigned)UFFDIO_REGISTER || !can_be_read(wish, sizeof *wish))
        return call(fd, request, argument);
    const size_t mark = anonymous_begin((const void *)wish->range.start, wish->range.len);
    const int result = call(fd, request, argument);
    busy_end(mark);
    return result;
}

int exported_ioctl(int fd, unsigned long request, void *argument)
{
    return control(NEXT_AS(kernel_ioctl, ioctl), fd, request, argument);
}

long vector_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYSCALL_PROCESS_MADVISE)
        return exported_process_madvise((int)a, (const struct iovec *)b, (size_t)c, (int)d,
                                        (unsigned)e);
    if (number == SYS_ioctl && (unsigned)b == (unsigned)UFFDIO_REGISTER)
        return control(kernel_ioctl, (int)a, (unsigned long)b, (void *)c);
    if (number == SYS_vmsplice)
        lend_to_pipe((int)a, (const struct iovec *)b, (size_t)c);
    const long gate = number == SYS_process_vm_writev ? enter_gate((pid_t)a) : -1;
    const long result = next_syscall(number, a, b, c, d, e, f);
    write_gate_exit(gate);
    return result;
}
