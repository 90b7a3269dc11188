#include "shim/os/threads/threads.h"

#include <pthread.h>
#include <stdatomic.h>

enum { STACKS = 64, STACK_BYTES = 256 * 1024 };

static struct side_stack {
    _Alignas(64) atomic_bool is_taken;
    char *start;
} stacks[STACKS];
static atomic_bool was_used;

#if defined(__x86_64__) && !defined(__CPPCHECK__)
__attribute__((visibility("hidden"))) void call_on_stack(void *argument, void (*work)(void *),
                                                         char *top);
__asm__(".pushsection .text\n"
        ".type call_on_stack, @function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection");
#else /* Other processors stay on the caller's stack. */
static void call_on_stack(void *argument, void (*work)(void *), const char *top)
{
    (void)top;
    work(argument);
}
#endif

static struct side_stack *take(void)
{
    if (!was_used)
        was_used = true;
    for (struct side_stack *stack = stacks; stack < stacks + STACKS; stack++) {
        if (stack->is_taken || atomic_exchange(&stack->is_taken, true))
            continue;
        if (!stack->start)
            stack->start = pages_map(STACK_BYTES);
        if (stack->start)
            return stack;
        stack->is_taken = false;
        break;
    }
    return NULL;
}

bool side_stack_run(void (*work)(void *argument), void *argument, sigset_t *blocked)
{
    struct side_stack *stack = take();
    if (!stack)
        return false;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, blocked);
    call_on_stack(argument, work, stack->start + STACK_BYTES);
    stack->is_taken = false;
    pthread_sigmask(SIG_SETMASK, blocked, NULL);
    return true;
}

void side_stack_prepare(void)
{
    struct side_stack *stack = take();
    if (stack)
        stack->is_taken = false;
}

void side_stack_after_fork_in_child(void)
{
    for (size_t i = 0; was_used && i < STACKS; i++)
        if (stacks[i].is_taken)
            stacks[i].is_taken = false;
}
