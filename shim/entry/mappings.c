/* Calls that could tell swapped memory from anonymous memory. */
#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/swap/helper/helper.h"

#include <pthread.h>
#include <sys/resource.h>

int program_mprotect(range_call *call, void *start, size_t bytes, int protection)
{
    if (has_withdrawn())
        return call(start, bytes, protection);
    if (!pool_touching(start, bytes))
        return anonymous_mprotect(call, start, bytes, protection);
    signal_hold_begin_or_borrow();
    /* A fork that freezes the pool goes by the protections that it has read. */
    pool_gate_enter(VISIT_BRIEF);
    const int result = anonymous_mprotect(call, start, bytes, protection);
    pool_gate_exit(VISIT_BRIEF);
    signal_hold_end();
    return result;
}

EXPORTED int mprotect(void *start, size_t bytes, int protection)
{
    return program_mprotect(NEXT(mprotect), start, bytes, protection);
}

/* glibc's does no more than this. */
EXPORTED int pkey_mprotect(void *start, size_t bytes, int protection, int key)
{
    if (key == -1)
        return program_mprotect(kernel_mprotect, start, bytes, protection);
    return (int)syscall(SYS_pkey_mprotect, start, bytes, protection, key);
}

/* glibc takes the main stack to end where its highest mapping does. */
EXPORTED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    const int error = NEXT(pthread_getattr_np)(thread, attributes);
    const struct stack_extent stack = survey_main_stack();
    void *lowest = NULL;
    size_t bytes = 0;
    struct rlimit limit;
    if (error || !anything_was_swapped() || getrlimit(RLIMIT_STACK, &limit) != 0 ||
        pthread_attr_getstack(attributes, &lowest, &bytes) != 0)
        return error;
    const uintptr_t top = (uintptr_t)lowest + bytes;
    if (top > stack.top || top < stack.highest_start)
        return 0;
    bytes = min_u64(round_down(sub_u64(limit.rlim_cur, stack.top - top), page_bytes()),
                    top - stack.floor);
    (void)pthread_attr_setstack(attributes, (void *)(top - bytes), bytes);
    return 0;
}
