/*
 * Wakes one thread from a sleep of limited length. Before glibc 2.30, a semaphore can be timed only
 * by the wall clock, and setting that back would stop the sleeper for as long.
 */
#ifndef SPILLWAY_OS_DOORBELL_H
#define SPILLWAY_OS_DOORBELL_H

#include "shim/os/clock.h"
#include "shim/os/raw.h"

#include <linux/futex.h>
#include <stdatomic.h>

struct doorbell {
    _Atomic uint32_t has_rung;
};

static inline void doorbell_ring(struct doorbell *bell)
{
    if (!bell->has_rung && !atomic_exchange(&bell->has_rung, true))
        RAW(SYS_futex, &bell->has_rung, FUTEX_WAKE_PRIVATE, 1);
}

/* Returns at once if the bell has rung since the last wait. */
static inline void doorbell_wait(struct doorbell *bell, uint64_t most_ns)
{
    const struct timespec span = clock_timespec(most_ns);
    if (!bell->has_rung)
        RAW(SYS_futex, &bell->has_rung, FUTEX_WAIT_PRIVATE, false, &span);
    bell->has_rung = false;
}

#endif
