/* Questions about an address that need neither the loader nor a lock. */
#ifndef SPILLWAY_OS_ADDRESSES_H
#define SPILLWAY_OS_ADDRESSES_H

#include "shim/os/raw.h"

#include <errno.h>
#include <stdint.h>
#include <sys/resource.h>

static inline bool is_our_code(const void *address)
{
    /* The linker defines both. */
    extern __attribute__((visibility("hidden"))) const char __ehdr_start[], _etext[];
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_etext;
}

/* The kernel reads the set of signals before it rejects the request. */
static inline bool word_is_readable(uintptr_t address)
{
    return address != 0 && RAW(SYS_rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) != -EFAULT;
}

/* Whether `ulimit -v` counts what we map. */
static inline bool addresses_are_limited(void)
{
    struct rlimit addresses;
    return getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur != RLIM_INFINITY;
}

#endif
