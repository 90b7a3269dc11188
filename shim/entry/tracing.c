/* What debuggers and crash handlers call. A thread has one tracer, and in a pause that is ours. */
#include "shim/entry/internal.h"

#include "shim/pause/pause.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* A pause can't let go of a thread in vfork(), and the caller may be that thread's child. */
#define PATIENCE_NS (20 * SECOND_NS)

/* A refusal with no tracer in sight is real, unless each time a pause has only just ended. */
enum { BLIND_TRIES = 8 };

bool is_attaching(long request)
{
    return request == PTRACE_TRACEME || request == PTRACE_ATTACH || request == PTRACE_SEIZE;
}

long attach_between_pauses(long request, long tid, long address, long data)
{
    const int saved_errno = errno;
    const struct timespec moment = clock_timespec(MILLISECOND_NS / 10);
    uint64_t end_ns = 0;
    for (int blind_tries = 0;; errno = saved_errno) {
        const long result = NEXT(ptrace)(request, (pid_t)tid, (void *)address, (void *)data);
        if (result == 0 || errno != EPERM || has_withdrawn())
            return result;
        const enum tracer tracer =
            unseen_tracer_of((pid_t)(request == PTRACE_TRACEME ? RAW(SYS_gettid) : tid));
        end_ns = end_ns ? end_ns : raw_now_ns() + PATIENCE_NS;
        blind_tries = tracer == TRACER_NONE ? blind_tries + 1 : 0;
        if (tracer == TRACER_OTHER || blind_tries == BLIND_TRIES || raw_now_ns() > end_ns)
            return result;
        if (tracer == TRACER_HELPER)
            RAW(SYS_nanosleep, &moment);
    }
}

/* It takes as many words as the kernel could want, however many were passed. */
EXPORTED long exported_ptrace(int request, pid_t tid, long address, long data) __asm__("ptrace");

long exported_ptrace(int request, pid_t tid, long address, long data)
{
    if (is_attaching(request))
        return attach_between_pauses(request, tid, address, data);
    return NEXT(ptrace)(request, tid, (void *)address, (void *)data);
}

/* A tracer waits with __WALL until no child is left. children.c has the other waits. */
EXPORTED int waitid(idtype_t kind, id_t which, siginfo_t *news, int options)
{
    for (;;) {
        if (kind == P_ALL && unseen_helper_is_only_child(options)) {
            errno = ECHILD;
            return -1;
        }
        const int result = NEXT(waitid)(kind, which, news, options);
        if (result != 0 || kind != P_ALL || !news || !helper_is(news->si_pid))
            return result;
    }
}
