#include "shim/fork/internal.h"

#include "shim/pager/pager.h"
#include "shim/swap/swap.h"

enum { REST_PER_LOOK = 10 };

static struct {
    bool is_open;
    bool trusts_stillness;
    uint64_t next_look_ns;
} watch;

static void unmap_pages(const struct pool *pool)
{
    const uint64_t bytes = pool->used_chunks * CHUNK_BYTES;
    if (own_pages_advise(pool, pool->base, bytes, MADV_DONTNEED) != 0)
        own_pages_advise(pool, pool->base, bytes, ADVICE_DONTNEED_LOCKED);
}

void intrusion_watch_begin(void)
{
    CHECK(lock_is_held(LOCK_PAGER_ROUND) && lock_is_held(LOCK_LEASES));
    watch.is_open = signal_hold_narrow_fork();
    watch.trusts_stillness = stillness_begin() && !watch.is_open;
    if (watch.is_open && signal_hold_stop_is_pending())
        stillness_end(); /* or the handler would wait for a collector that is stopped */
    watch.next_look_ns = 0;
    for (size_t i = 0; i < pool_count() && !watch.trusts_stillness; i++)
        unmap_pages(pool_at(i));
}

void intrusion_watch_end(void)
{
    stillness_end();
}

bool intrusion_is_possible(void)
{
    if (watch.trusts_stillness)
        return !stillness_lasts();
    if (watch.is_open && signal_hold_fork_has_lent())
        return true;
    for (size_t i = 0; i < pool_count(); i++)
        for (size_t chunk = 0; chunk < pool_at(i)->used_chunks; chunk++)
            if (chunk_may_be_mapped(&pool_at(i)->chunks[chunk]))
                return true;
    return false;
}

bool intrusion_is_known(void)
{
    const uint64_t start_ns = clock_now_ns();
    if (start_ns < watch.next_look_ns)
        return false;
    const bool is_possible = intrusion_is_possible();
    const uint64_t end_ns = clock_now_ns();
    watch.next_look_ns = end_ns + REST_PER_LOOK * (end_ns - start_ns);
    return is_possible;
}
