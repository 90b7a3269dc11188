#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/swap/maps/maps.h"
#include "shim/swap/obstacles/obstacles.h"

/* Another thread's call may be waiting for this one, or have been left by a jump. */
#define DRAINING_NS (30 * SECOND_NS)

static pthread_mutex_t withdrawing = PTHREAD_MUTEX_INITIALIZER;
static bool has_shared_pool;

/* Stops the swap and may restore all of it, since discarding or remapping takes calls of ours. */
static void end_swapping(bool restores)
{
    (void)busy_begin(NULL, UINTPTR_MAX);
    if (restores && anything_was_swapped() && supervisor_has_helper())
        (void)swap_restore_all();
}

/* If true, no other thread is in the middle of work of ours, and the pools' gate is closed. */
static bool drain(void)
{
    const uint64_t end_ns = clock_now_ns() + DRAINING_NS;
    while (clock_now_ns() < end_ns) {
        if (!reentry_guard_is_active_elsewhere() && pool_gate_close(VISIT_BRIEF)) {
            if (!reentry_guard_is_active_elsewhere())
                return true;
            pool_gate_open();
        }
        clock_sleep_ns(MILLISECOND_NS);
    }
    return false;
}

/* May map pools privately, so that a fork() needs nothing from us. Changed pages stay in memory. */
static void settle_pools(bool makes_private)
{
    for (size_t i = 0; i < pool_count(); i++) {
        struct pool *pool = pool_at(i);
        if (pool->bytes > 0) /* no table of marks can be mapped later */
            (void)page_marks_prepare(pool);
        if (pool->live_bytes > 0 && !(makes_private && private_mapping_replace(pool) >= 0))
            has_shared_pool = true;
    }
    pools_check_writes(true);
}

void withdraw(struct filter_terms terms)
{
    pthread_mutex_lock(&withdrawing);
    if (!has_withdrawn()) {
        arrivals_cover_glibc(); /* a later look-up could not change libc's symbols */
        end_swapping(terms.may_discard);
        ranks_leave();
        sandbox_forbid(terms.forbidden);
        services_step_aside();
        const bool is_alone = drain();
        settle_pools(is_alone && terms.may_fork);
        if (is_alone)
            pool_gate_open();
        withdrawn_list_swapped();
        record_withdraw();
    }
    pthread_mutex_unlock(&withdrawing);
}

bool withdrawn_fork_is_safe(void)
{
    pthread_mutex_lock(&withdrawing);
    const bool is_safe = !has_shared_pool;
    pthread_mutex_unlock(&withdrawing);
    if (!is_safe)
        errno = ENOMEM;
    return is_safe;
}
