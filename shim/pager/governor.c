#include "shim/pager/internal.h"

#include "shim/budget/budget.h"

#include <string.h>

#define CHECKS_PER_THOROUGH_CHECK 20

void governor_set_periodic_task(void (*run)(void))
{
    pager.periodic_task = run;
}

static bool goes_on(void)
{
    return !pager.program_is_over && !service_must_end();
}

static struct round_observation observe(bool thorough)
{
    struct round_observation seen = {.rss = resident_scan(thorough)};
    seen.window = budget_window();
    seen.allowed_bytes = eviction_allowed_bytes(&seen.window, &seen.rss);
    if (eviction_needs_full_scan(&seen))
        seen.rss = resident_scan(true);
    seen.spilled_bytes = spilled_total_bytes();
    seen.backlog_bytes = eviction_backlog_bytes();
    seen.probation_bytes = eviction_probation_bytes();
    seen.now_ns = clock_now_ns();
    return seen;
}

/* One look, and the evictions that it calls for. Returns how long the next one can wait. */
static uint64_t run_round(bool thorough)
{
    pool_gate_enter(VISIT_BRIEF);
    lock_take(&pager.round_lock);
    struct round_observation seen = observe(thorough);
    pager_lock();
    seen.ahead_bytes = pager.prefetch.ahead_bytes;
    pager.cache.policy.refaults = record_refaults();
    record_refaults()->pool_absent_bytes = pager.cache.policy.absent_bytes;
    pager.returned_bytes = pager.cache.policy.returned_bytes;
    const uint64_t bound_bytes =
        strided_walk_bound_bytes(eviction_bound_bytes(&pager.policy, &pager.cache, &seen), &seen);
    pager_unlock();
    if (evict_down_to(bound_bytes))
        pager.has_evicted = true;
    eviction_limit_probation(eviction_most_probation_bytes(&seen, bound_bytes));
    if (seen.rss.is_blind && eviction_is_due_blindly(&seen)) {
        evict_blindly(seen.rss.unfound_bytes);
        resident_scan_note_emptied();
    }
    seen.backlog_bytes = eviction_backlog_bytes();
    const struct round_pace pace = eviction_pace(&pager.policy, &seen);
    pager.is_behind = pace.is_behind;
    lock_release(&pager.round_lock);
    pool_gate_exit(VISIT_BRIEF);
    if (eviction_backlog_bytes() > 0)
        service_wake(&pager.cleaner);
    if (prefetch_has_work())
        service_wake(&pager.reader);
    return pace.wait_ns;
}

static void run_unmapper(void)
{
    for (uint64_t check_ns = 0; goes_on();) {
        pager.is_idle = true; /* first, so that a region that is taken just now wakes us */
        pager.is_idle = spilled_total_bytes() == 0;
        service_sleep(&pager.unmapper, pager.is_idle ? RECENT_NS : run_round(false));
        if (clock_now_ns() < check_ns)
            continue;
        check_ns = clock_now_ns() + RECENT_NS;
        pager.most_spilled_bytes = 0;
        pager.program_is_over = thread_only_ours_remain();
    }
}

static void within_gate(void (*run)(void))
{
    pool_gate_enter(VISIT_BRIEF);
    run();
    pool_gate_exit(VISIT_BRIEF);
}

static void check_writes(void)
{
    static uint64_t checks;
    pools_check_writes(++checks % CHECKS_PER_THOROUGH_CHECK == 0);
}

static void run_cleaner(void)
{
    for (uint64_t tasks_ns = 0; goes_on();) {
        pool_gate_enter(VISIT_BRIEF);
        const bool has_cleaned = eviction_clean();
        pool_gate_exit(VISIT_BRIEF);
        if (!has_cleaned)
            service_sleep(&pager.cleaner, spilled_total_bytes() > 0 ? MOMENT_NS : RECENT_NS);
        if (clock_now_ns() < tasks_ns || spilled_total_bytes() == 0)
            continue;
        budget_refresh();
        if (pager.periodic_task)
            pager.periodic_task();
        within_gate(check_writes);
        dma_look_now_and_then();
        record_watch_for_thrashing();
        if (atomic_exchange(&pager.has_evicted, false))
            within_gate(eviction_tidy);
        tasks_ns = clock_now_ns() + MOMENT_NS;
    }
}

static void run_reader(void)
{
    while (goes_on()) {
        if (!prefetch_has_work())
            service_sleep(&pager.reader, RECENT_NS);
        if (pager.is_behind && prefetch_has_work() && spilled_total_bytes() > 0)
            clock_sleep_ns(SHORTEST_POLL_NS);
        else
            within_gate(prefetch_next);
    }
}

static void make_workers(void)
{
    pager.unmapper.name = "spillway-evict";
    pager.unmapper.run = run_unmapper;
    pager.cleaner.name = "spillway-write";
    pager.cleaner.run = run_cleaner;
    pager.reader.name = "spillway-read";
    pager.reader.run = run_reader;
}

static void start_workers(void)
{
    /* Each is asked for, so that all can start once there is room. */
    const bool unmaps = service_start(&pager.unmapper);
    const bool cleans = service_start(&pager.cleaner);
    const bool reads = service_start(&pager.reader);
    if (!(unmaps && cleans && reads) && !services_are_aside())
        MESSAGE_ONCE("can't start a thread, so only the kernel limits the spilled memory that the "
                     "program's own loops keep resident. Raise `ulimit -u`.");
    service_wake(&pager.unmapper);
}

void governor_wake(void)
{
    CHECK(lock_none_is_held());
    if (spilled_total_bytes() == 0)
        return;
    pthread_once(&pager.workers_made, make_workers);
    if (budget_other_file_bytes() == UNBOUNDED)
        run_round(true); /* before the program touches a spill page, all of RSS is its own */

    budget_spilled();
    dma_look();
    start_workers();
}

void governor_take_pagemap(struct pagemap pagemap)
{
    lock_take(&pager.round_lock);
    if (pager.scan.pagemap.pages.open || pager.scan.pagemap.totals.open)
        pagemap_close(&pagemap);
    else
        pager.scan.pagemap = pagemap;
    lock_release(&pager.round_lock);
}

void governor_note_region(void)
{
    /* A temporary that comes and goes changes nothing that the next look will not see in time. */
    if (pager.is_idle || !service_is_running(&pager.unmapper) ||
        spilled_total_bytes() > pager.most_spilled_bytes) {
        pager.most_spilled_bytes = spilled_total_bytes();
        governor_wake();
    }
}

void governor_make_room(void)
{
    if (spilled_total_bytes() == 0)
        return;
    run_round(true);
    within_gate(eviction_clean_backlog);
}

void governor_forget_pool(const struct pool *pool)
{
    eviction_limit_probation(0);
    eviction_clean_backlog();
    eviction_forget((struct chunk_range){pool->chunks, pool->chunks + pool->used_chunks});
    pager.prefetch.served = pager.prefetch.added;
    memset(pager.scan.frontiers, 0, sizeof pager.scan.frontiers);
}

void governor_before_fork(void)
{
    lock_take(&pager.round_lock);
    pager_lock();
}

void governor_after_fork_in_parent(void)
{
    pager_unlock();
    lock_release(&pager.round_lock);
}

void governor_after_fork_in_child(void)
{
    eviction_after_fork_in_child();
    resident_scan_after_fork_in_child();
    prefetch_after_fork_in_child();
    governor_after_fork_in_parent();
}
