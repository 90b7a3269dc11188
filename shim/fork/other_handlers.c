#include "shim/fork/fork.h"

#include "shim/os/threads/threads.h"
#include "shim/record/record.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>

/* How far above fork() a signal's frame is looked for. */
#define SEARCHED_STACK_BYTES (64 * KIB)

enum { SETS_MOST = 256 };

static struct {
    struct handler_set {
        fork_handler *handlers[FORK_MOMENTS];
        const void *module;
    } list[SETS_MOST];
    atomic_size_t count; /* of all that were ever added */
} sets;

void other_handlers_add(fork_handler *const handlers[FORK_MOMENTS], const void *module)
{
    const size_t index = sets.count++;
    if (index < SETS_MOST)
        sets.list[index] = (struct handler_set){
            {handlers[FORK_PREPARING], handlers[FORK_IN_PARENT], handlers[FORK_IN_CHILD]}, module};
}

void other_handlers_prune(void)
{
    Dl_info object;
    for (size_t i = 0; i < min_u64(sets.count, SETS_MOST); i++)
        if (sets.list[i].module && !dladdr(sets.list[i].module, &object))
            sets.list[i] = (struct handler_set){0};
}

/* Where handlers return to. A signal is blocked while its handler runs, so only those are asked. */
static uintptr_t restorer_of_blocked_signals(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigismember(&blocked, signal) == 1 && sigaction(signal, NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return (uintptr_t)action.sa_restorer;
    }
    return 0;
}

static bool may_be_in_signal_handler(void)
{
    const uintptr_t restorer = restorer_of_blocked_signals();
    const uintptr_t first = (uintptr_t)__builtin_frame_address(0);
    for (uintptr_t at = first; restorer && at < first + SEARCHED_STACK_BYTES; at += sizeof at) {
        if (at % page_bytes() == 0 && !word_is_readable(at))
            return false;
        if (*(const uintptr_t *)at == restorer) /* an earlier signal may have left it there */
            return !unwind_rules_out_handler();
    }
    return false;
}

bool other_handlers_are_ours_to_run(void)
{
    const int saved_errno = errno;
    const bool are_ours = sets.count <= SETS_MOST && !thread_program_has_started_one() &&
                          !glibc_is_single_threaded() && may_be_in_signal_handler();
    errno = saved_errno;
    return are_ours;
}

/* The last to be added is the first to prepare. */
void other_handlers_run(enum fork_moment moment)
{
    const size_t count = min_u64(sets.count, SETS_MOST);
    for (size_t i = 0; i < count; i++) {
        fork_handler *handler =
            sets.list[moment == FORK_PREPARING ? count - 1 - i : i].handlers[moment];
        if (handler)
            handler();
    }
}
