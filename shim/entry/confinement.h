/* Calls by which a program confines itself: seccomp filters, namespaces and capabilities. */
#ifndef SPILLWAY_ENTRY_CONFINEMENT_H
#define SPILLWAY_ENTRY_CONFINEMENT_H

#include <stdbool.h>
#include <sys/syscall.h>

static inline bool is_confining_call(long number)
{
    return number == SYS_prctl || number == SYS_seccomp || number == SYS_unshare ||
           number == SYS_setns || number == SYS_capset;
}

/* Makes such a call, as syscall() would. */
long confining_syscall(long number, long a, long b, long c, long d, long e);

#endif
