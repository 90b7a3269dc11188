/* setcontext() can jump out of a blocked call, and runs none of longjmp()'s handlers. */
#include "shim/entry/internal.h"

#include "shim/blas/schedule/schedule.h"

#include <ucontext.h>

static uintptr_t stack_pointer_of(const ucontext_t *context)
{
#ifdef __x86_64__
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#else
    return context->uc_mcontext.sp;
#endif
}

/* A coroutine's stack may be an array in one of the thread's frames. */
static bool is_coroutine(const ucontext_t *context)
{
    return stack_pointer_of(context) - (uintptr_t)context->uc_stack.ss_sp <
           context->uc_stack.ss_size;
}

EXPORTED int setcontext(const ucontext_t *context)
{
    if (interruption_is_possible() && !is_coroutine(context))
        interruption_before_jump(stack_pointer_of(context));
    return NEXT(setcontext)(context);
}
