/* What syscall() shares with the wrappers of the calls that name memory in a structure. */
#ifndef SPILLWAY_ENTRY_VECTORS_H
#define SPILLWAY_ENTRY_VECTORS_H

#include "shim/os/newer_linux.h"

#include <stdbool.h>
#include <sys/syscall.h>

static inline bool is_vector_call(long number)
{
    return number == SYSCALL_PROCESS_MADVISE || number == SYS_process_vm_writev ||
           number == SYS_vmsplice || number == SYS_ioctl;
}

long vector_syscall(long number, long a, long b, long c, long d, long e, long f);

#endif
