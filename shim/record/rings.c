#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

_Thread_local struct stored_ring *own_ring;
static _Thread_local bool was_refused;

/* Apart from the store's lock, since growing the file is I/O. A forked child starts afresh. */
static pthread_mutex_t acquiring = PTHREAD_MUTEX_INITIALIZER;
static uint32_t oldest;

static uint32_t routine_count(void)
{
    return __atomic_load_n(&store.base->routine_count, __ATOMIC_ACQUIRE);
}

static void empty(struct stored_ring *ring)
{
    ring->first = ring->head;
    totals_clear(&ring->totals, routine_count());
}

static void retire(struct stored_ring *ring, uint32_t epoch)
{
    struct record_base *base = store.base;
    if (base->retired_epoch != epoch) {
        totals_clear(&base->retired, routine_count());
        base->retired_threads = 0;
        base->retired_epoch = epoch;
    }
    if (ring->epoch == epoch) {
        totals_add(&base->retired, &ring->totals, routine_count());
        base->retired_threads++;
    }
    empty(ring);
}

static struct stored_ring *reuse_dead_ring(uint32_t epoch)
{
    for (uint32_t tried = 0; tried < store.ring_count; tried++) {
        struct stored_ring *ring = store.rings[oldest++ % store.ring_count];
        if (RAW(SYS_tgkill, store.pid, ring->tid, 0) == -ESRCH) {
            retire(ring, epoch);
            return ring;
        }
    }
    return NULL;
}

static struct stored_ring *acquire(uint32_t epoch)
{
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    stats_keep_stderr();
    attach_file_if_due();
    pthread_mutex_lock(&acquiring);
    struct stored_ring *ring = store_add_ring();
    if (!ring)
        ring = reuse_dead_ring(epoch);
    if (ring) {
        ring->epoch = epoch;
        ring->tid = (uint32_t)RAW(SYS_gettid);
        prctl(PR_GET_NAME, ring->name);
    }
    pthread_mutex_unlock(&acquiring);
    reentry_guard_end(guard);
    signal_hold_end();
    return ring;
}

struct stored_ring *ring_prepare(void)
{
    if (!store_is_open() || was_refused)
        return NULL;
    const uint32_t epoch = __atomic_load_n(&store.base->start.epoch, __ATOMIC_RELAXED);
    struct stored_ring *ring = own_ring;
    if (ring) {
        empty(ring);
        STORE_PUBLISH(ring->epoch, epoch);
        return ring;
    }
    signal_hold_begin();
    own_ring = ring = acquire(epoch);
    was_refused = !ring;
    signal_hold_end();
    return ring;
}

void rings_after_fork_in_child(void)
{
    own_ring = NULL;
    was_refused = false;
    oldest = 0;
    acquiring = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
