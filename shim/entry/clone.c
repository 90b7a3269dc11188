/* clone() and its system calls, which make a process and run no handlers of pthread_atfork(). */
#include "shim/entry/internal.h"

#include "shim/swap/obstacles/obstacles.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>

/*
 * With one of these, the child can't wait for its copy and then set itself up: its parent waits for
 * it, or is not the caller, or it has the caller's descriptors, or not the caller's variables.
 */
#define UNATTENDED_FLAGS (CLONE_VFORK | CLONE_PARENT | CLONE_FILES | CLONE_SETTLS)

/* With a pidfd, it first makes a copy needless, since each try would leave the program one. */
static pid_t fork_attended(uint64_t flags, const struct fork_way *way)
{
    return !(flags & CLONE_WITH_PIDFD) || process_prepare_unattended_fork() ? process_fork(way)
                                                                            : -1;
}

/* The arguments of clone(). */
struct cloning {
    int (*run)(void *argument);
    char *stack;
    int flags;
    void *argument;
    pid_t *parent_tid;
    void *tls;
    pid_t *child_tid;
};

static int run_in_child(void *argument)
{
    const struct cloning *cloning = argument;
    int (*const run)(void *) = cloning->run;
    void *const its_argument = cloning->argument;
    if (!has_withdrawn())
        fork_finish_in_child();
    return run(its_argument);
}

static pid_t clone_running(const struct cloning *cloning, int (*run)(void *), void *argument)
{
    return NEXT(clone)(run, cloning->stack, cloning->flags, argument, cloning->parent_tid,
                       cloning->tls, cloning->child_tid);
}

static pid_t call_clone(void *cloning)
{
    return clone_running(cloning, run_in_child, cloning);
}

static int run_unattended(void *argument)
{
    const struct cloning *cloning = argument;
    int (*const run)(void *) = cloning->run;
    void *const its_argument = cloning->argument;
    process_withdraw_in_child();
    return run(its_argument);
}

/* The child runs our code first, unless it lacks the caller's thread-local variables. */
static pid_t call_clone_unattended(void *argument)
{
    const struct cloning *cloning = argument;
    return (cloning->flags & CLONE_SETTLS) ? clone_running(cloning, cloning->run, cloning->argument)
                                           : clone_running(cloning, run_unattended, argument);
}

EXPORTED int clone(int (*run)(void *), void *stack, int flags, void *argument, ...)
{
    struct cloning cloning = {run, stack, flags, argument, NULL, NULL, NULL};
    va_list rest;
    va_start(rest, argument);
    cloning.parent_tid = va_arg(rest, pid_t *);
    cloning.tls = va_arg(rest, void *);
    cloning.child_tid = va_arg(rest, pid_t *);
    va_end(rest);
    if (!run || !stack)
        return clone_running(&cloning, run, argument);
    (void)shim_ready();
    if (flags & CLONE_VM) {
        sharers_before_clone((unsigned)flags);
        const pid_t child = clone_running(&cloning, run, argument);
        sharers_after_clone((unsigned)flags, child);
        return child;
    }
    if (flags & UNATTENDED_FLAGS)
        return process_fork_unattended(call_clone_unattended, &cloning);
    return fork_attended((unsigned)flags, &(struct fork_way){.call = call_clone,
                                                             .argument = &cloning,
                                                             .child_stack = cloning.stack - 1});
}

bool is_cloning_call(long number)
{
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    return number == SYS_clone || number == SYSCALL_CLONE3;
}

struct cloning_call {
    long number;
    const long *words;
};

static pid_t call_kernel(void *argument)
{
    const struct cloning_call *call = argument;
    const long *words = call->words;
    return (pid_t)next_syscall(call->number, words[0], words[1], words[2], words[3], words[4], 0);
}

bool cloning_syscall(long number, const long words[SYSCALL_WORDS], long *result)
{
    struct clone_arguments asked = {0};
    if (number == SYS_clone)
        asked = (struct clone_arguments){.flags = (uint32_t)words[0], .stack = (uint64_t)words[1]};
    if (number == SYSCALL_CLONE3) {
        if ((size_t)words[1] < sizeof asked ||
            (!has_withdrawn() && !word_is_readable((uintptr_t)words[0])))
            return false; /* the kernel refuses it */
        asked = *(const struct clone_arguments *)words[0];
    }
    (void)shim_ready();
    sharers_before_clone(asked.flags); /* we never learn the result */
    if (asked.flags & CLONE_VM)
        return false;
    if (asked.stack != 0 || (asked.flags & CLONE_SETTLS)) {
        *result = -1;
        return !process_prepare_unattended_fork();
    }
    struct cloning_call call = {number, words};
    *result = (asked.flags & UNATTENDED_FLAGS)
                  ? process_fork_unattended(call_kernel, &call)
                  : fork_attended(asked.flags,
                                  &(struct fork_way){.call = call_kernel, .argument = &call});
    return true;
}
