/* syscall(), through which a program can make any call that we wrap by name, and some more. */
#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/swap/obstacles/obstacles.h"

/* It takes as many words as the kernel could want, however many were passed. */
EXPORTED long exported_syscall(long number, long a, long b, long c, long d, long e,
                               long f) __asm__("syscall");

/* Whether we have made the call, or made it fail. If not, it goes to the kernel as it is. */
struct handling {
    long result;
    bool is_done;
};

static struct handling handled(long result)
{
    return (struct handling){result, true};
}

static struct handling goes_on_if(bool is_prepared)
{
    return (struct handling){-1, !is_prepared};
}

static struct handling advise(void *start, size_t bytes, int advice, const void *caller)
{
    if (!is_our_code(caller) && !reentry_guard_is_active())
        return handled(program_madvise(kernel_madvise, start, bytes, advice));
    /* It is the pager's, or comes from another library's madvise() to which ours has passed it. */
    if (pool_holds(start, bytes))
        return goes_on_if(true);
    return handled(anonymous_madvise(kernel_madvise, start, bytes, advice));
}

/* A call that we have made, or passed on under a lock, comes back this way from a patcher. */
static bool is_seen_already(long number, const void *caller)
{
    return (number == SYS_mmap || number == SYS_munmap || number == SYS_mremap ||
            number == SYS_shmat) &&
           reentry_guard_is_active() && !is_our_code(caller);
}

static __attribute__((noinline)) struct handling take(long number, long a, long b, long c, long d,
                                                      long e, long f, const void *caller)
{
    void *const start = (void *)a;
    const size_t bytes = (size_t)b;
    struct handling handling = {0};
    if (is_seen_already(number, caller))
        return handling;
    switch (number) {
    case SYS_madvise:
        return advise(start, bytes, (int)c, caller);
    case SYS_mprotect:
        return handled(program_mprotect(kernel_mprotect, start, bytes, (int)c));
    case SYS_mmap:
        return handled((long)program_mmap(kernel_mmap, start, bytes, (int)c, (int)d, (int)e, f));
    case SYS_munmap:
        return handled(program_munmap(kernel_munmap, start, bytes));
    case SYS_mremap:
        return handled((long)program_mremap(
            kernel_mremap, (struct remapping){start, bytes, (size_t)c, (int)d, (void *)e}));
    case SYS_shmat:
        return handled((long)program_shmat(kernel_shmat, (int)a, (const void *)b, (int)c));
    case SYS_mbind:
    case SYS_pkey_mprotect:
        return goes_on_if(spilled_pages_mark(start, bytes, 0, PAGE_ALTERED));
    case SYSCALL_IO_URING_SETUP:
        if (libuv_declines_ring((unsigned)a, caller))
            return handled(-1);
        obstacle_note(OBSTACLE_ASYNC_IO);
        break;
    case SYSCALL_IO_URING_REGISTER:
        return goes_on_if(fixed_buffers_prepare((unsigned)b, (const void *)c, (unsigned)d));
    case SYS_ptrace:
        return is_attaching(a) ? handled(attach_between_pauses(a, b, c, d)) : handling;
    default:
        offsets_note_syscall(number, a, b, d);
        signals_note_syscall(number, b, c);
        if (is_confining_call(number))
            return handled(confining_syscall(number, a, b, c, d, e));
        if (is_opening_call(number) && !is_our_code(caller))
            return handled(opening_syscall(number, a, b, c, d));
        if (is_vector_call(number))
            return handled(vector_syscall(number, a, b, c, d, e, f));
        if (is_cloning_call(number))
            handling.is_done =
                cloning_syscall(number, (const long[]){a, b, c, d, e, f}, &handling.result);
    }
    return handling;
}

/* A tail call, since a child of clone() may come back on another stack. */
__attribute__((no_sanitize_address)) KEEPS_TAIL_CALLS long
exported_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number != SYS_futex) {
        const struct handling handling = take(number, a, b, c, d, e, f, CALLER);
        if (handling.is_done)
            return handling.result;
    }
    TAIL_CALL return NEXT_AS(exported_syscall, syscall)(number, a, b, c, d, e, f);
}
