#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"

#include <pthread.h>
#include <sys/syscall.h>

void signals_note_syscall(long number, long b, long c)
{
    if (number == SYS_tkill)
        signal_hold_before_sending((int)b);
    else if (number == SYS_tgkill || number == SYS_rt_tgsigqueueinfo)
        signal_hold_before_sending((int)c);
}

static void note_sending(pthread_t thread, int signal)
{
    if (!pthread_equal(thread, pthread_self()))
        signal_hold_before_sending(signal);
}

int signals_send(__typeof__(pthread_kill) *next, pthread_t thread, int signal)
{
    note_sending(thread, signal);
    return next(thread, signal);
}

EXPORTED int pthread_kill(pthread_t thread, int signal)
{
    return signals_send(NEXT(pthread_kill), thread, signal);
}

EXPORTED int pthread_sigqueue(pthread_t thread, int signal, const union sigval value)
{
    note_sending(thread, signal);
    return NEXT(pthread_sigqueue)(thread, signal, value);
}

/* glibc has had it only since 2.30. */
EXPORTED int exported_tgkill(pid_t process, pid_t thread, int signal) __asm__("tgkill");

int exported_tgkill(pid_t process, pid_t thread, int signal)
{
    __typeof__(exported_tgkill) *const next = NEXT_AS(exported_tgkill, tgkill);
    signal_hold_before_sending(signal);
    return next ? next(process, thread, signal)
                : (int)next_syscall(SYS_tgkill, process, thread, signal, 0, 0, 0);
}
