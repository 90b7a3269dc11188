/*
 * A number that threads can wait on. It belongs to the address space, so it reaches the helper too.
 * A semaphore would not do: before glibc 2.30 it can be timed only by the wall clock.
 */
#ifndef SPILLWAY_OS_FUTEX_H
#define SPILLWAY_OS_FUTEX_H

#include "shim/os/clock.h"
#include "shim/os/raw.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>

typedef _Atomic uint32_t futex;

/* Wakes all that wait. */
static inline void futex_wake(futex *word)
{
    RAW(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static inline void futex_set(futex *word, uint32_t value)
{
    *word = value;
    futex_wake(word);
}

/* Returns once it is no longer `value`, or after `most_ns`, or at a signal. */
static inline void futex_wait(futex *word, uint32_t value, uint64_t most_ns)
{
    const struct timespec span = clock_timespec(most_ns);
    RAW(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &span);
}

/* A futex can also be a flag that ends one thread's sleep. */
static inline void futex_notify(futex *is_notified)
{
    if (!*is_notified && !atomic_exchange(is_notified, true))
        futex_wake(is_notified);
}

/* Returns at once if the thread has been notified since its last sleep. */
static inline void futex_sleep(futex *is_notified, uint64_t most_ns)
{
    if (!*is_notified)
        futex_wait(is_notified, false, most_ns);
    *is_notified = false;
}

#endif
