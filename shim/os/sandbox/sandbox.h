/*
 * What the program's seccomp filters keep us from doing. A filter can't be read back, so this knows
 * only of those that were installed through us: by this program, or by one that started it.
 */
#ifndef SPILLWAY_OS_SANDBOX_H
#define SPILLWAY_OS_SANDBOX_H

#include "planner/common/likely.h"
#include "shim/os/sandbox/unseen_fork.h"

#include <stdatomic.h>
#include <stdbool.h>

/* What we make system calls for. These are passed on to other programs, so they keep their values.
 */
enum purpose {
    FOR_ANYTHING = 1,
    FOR_PAUSE = 2,      /* the calls that a paused thread makes to finish its own */
    FOR_PROCESS = 4,    /* starting the helper, or the child that tries a BLAS */
    FOR_HELPER = 8,     /* the calls that only the helper makes */
    FOR_TRACER = 16,    /* naming the helper as our tracer */
    FOR_OWN_TABLE = 32, /* a table of descriptors, before Linux 5.9 */
    FOR_LOCKS = 64,     /* doing the work of mlockall() */
    EVERY_PURPOSE = 255
};

extern atomic_uint sandbox_forbidden __attribute__((visibility("hidden")));

/* Whether a filter might punish a call for any of these purposes. */
static inline bool sandbox_forbids(unsigned purposes)
{
    return atomic_load_explicit(&sandbox_forbidden, memory_order_relaxed) &
           (purposes | FOR_ANYTHING);
}

/* We then make no system call of our own, and don't read the clock: strict mode forbids that. */
static inline bool has_withdrawn(void)
{
    return UNLIKELY(sandbox_forbids(FOR_ANYTHING) || unseen_fork_withdraws());
}

void sandbox_forbid(unsigned purposes);

/* Before a filter goes in that lets the program start others. They learn what it forbids. */
void sandbox_pass_on(unsigned purposes);

/* Before our first system call. Returns has_withdrawn(), which a sanitizer also makes true. */
bool sandbox_inherit(void);

#endif
