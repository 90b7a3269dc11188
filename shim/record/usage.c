#include "shim/record/internal.h"

#include "shim/record/summary/summary.h"

#include <stdatomic.h>

static _Atomic uint64_t ceiling_bytes = UNBOUNDED;
static atomic_bool promise_is_new;
static _Atomic uint64_t frozen_bytes;
static _Atomic uint64_t untouched_heap_bytes;
/* At the helper's last survey: private data beyond explained_bytes(), or how far short it fell. */
static _Atomic int64_t unexplained_bytes;
static atomic_bool was_surveyed;
/* The store's lock guards each variable below that is not atomic. */
static uint64_t untracked_bytes; /* resident or swapped */
static uint64_t most_heap_bytes; /* since the last sample */
/* As of the last sample, and of the last one with nothing swapped. */
static uint64_t sampled_swapped_bytes, mapped_before_swap_bytes;
static uint64_t untouched_spilled_bytes;
static uint64_t peak_in_use_bytes; /* in_use_bytes() at the peak */
static uint64_t last_grant_ns;
static bool has_news; /* a survey has changed the blame since the last sample */
static _Atomic uint64_t estimated_bytes;
static uint64_t read_estimated_bytes, peak_estimated_bytes; /* at the last sample, and the peak */

static uint64_t gauge(enum gauge which)
{
    return __atomic_load_n(&store.base->gauges[which], __ATOMIC_RELAXED);
}

static void raise_peak(uint64_t *peak_bytes, uint64_t bytes)
{
    uint64_t seen = __atomic_load_n(peak_bytes, __ATOMIC_RELAXED);
    while (seen < bytes) {
        if (__atomic_compare_exchange_n(peak_bytes, &seen, bytes, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return;
    }
}

void record_frozen(int64_t bytes)
{
    frozen_bytes += (uint64_t)bytes;
}

static void raise_peak_spilled(void)
{
    const uint64_t pooled_bytes =
        __atomic_load_n(&store.base->latest.spilled_bytes, __ATOMIC_RELAXED);
    raise_peak(&store.base->peak_spilled_bytes, pooled_bytes + gauge(GAUGE_SWAPPED_BYTES));
}

static uint64_t unread_bytes(void)
{
    return sub_u64(estimated_bytes, read_estimated_bytes);
}

/* What is swapped, without the pages that count as anonymous. */
static uint64_t only_swapped_bytes(void)
{
    return sub_u64(sampled_swapped_bytes, store.base->latest_parts.rewritten_bytes);
}

static uint64_t touched_bytes(void)
{
    const struct stored_sample *now = &store.base->latest;
    return sub_u64(now->anonymous_bytes, now->workspace_bytes) + only_swapped_bytes() +
           sub_u64(now->spilled_bytes, untouched_spilled_bytes);
}

static uint64_t in_use_bytes(void)
{
    return touched_bytes() + store.base->latest_parts.shared_memory_bytes;
}

static uint64_t demand_bytes(void)
{
    const struct stored_sample *now = &store.base->latest;
    const uint64_t granted_bytes = now->heap_bytes + now->spilled_bytes + untracked_bytes;
    return unread_bytes() + store.base->latest_parts.shared_memory_bytes +
           (store.path[0] ? min_u64(granted_bytes, touched_bytes() + FRESH_BYTES) : granted_bytes);
}

static bool is_near_peak(void)
{
    const uint64_t peak_bytes = store.base->peak_demand_bytes;
    return demand_bytes() < peak_bytes + peak_bytes / 32;
}

/*
 * Small blocks that are freed stay in RSS. So a program that is tidying up would seem to be at its
 * peak still, with nobody to blame for it.
 */
static bool is_tidying_up(void)
{
    return sub_u64(peak_estimated_bytes, estimated_bytes) >
               store.base->peak_demand_bytes / 64 + MIB &&
           is_near_peak() &&
           !(sampled_swapped_bytes > 0 &&
             in_use_bytes() > peak_in_use_bytes + peak_in_use_bytes / 16);
}

/* The first sample after the peak may come when the program has begun to free its small blocks. */
static bool has_only_freed(void)
{
    const struct record_base *base = store.base;
    return estimated_bytes < peak_estimated_bytes && !has_news &&
           base->latest.heap_bytes == base->at_peak.heap_bytes &&
           base->latest.spilled_bytes == base->at_peak.spilled_bytes && is_near_peak();
}

/* Moving the peak costs nothing per site: each saves its own share when it next changes. */
static void move_peak(uint64_t time_ns)
{
    struct record_base *base = store.base;
    if (is_tidying_up())
        return;
    const bool keeps_shares = has_only_freed();
    base->peak_demand_bytes = max_u64(base->peak_demand_bytes, demand_bytes());
    peak_in_use_bytes = in_use_bytes();
    base->at_peak = base->latest;
    base->at_peak.time_ns = time_ns;
    base->at_peak_parts = base->latest_parts;
    base->at_peak_parts.unread_bytes = unread_bytes();
    record_gauge(GAUGE_AT_PEAK_SWAPPED_BYTES, sampled_swapped_bytes);
    if (keeps_shares)
        return;
    peak_estimated_bytes = estimated_bytes;
    base->peak_serial++;
}

static struct stored_site *site_to_change(uint32_t number)
{
    struct record_base *base = store.base;
    struct stored_site *site = &base->sites[number < base->site_count ? number : 0];
    if (site->peak_serial != base->peak_serial) {
        site->at_peak_heap_bytes = site->heap_bytes;
        site->at_peak_spilled_bytes = site->spilled_bytes;
        site->at_peak_untouched_bytes = site->untouched_bytes;
        STORE_PUBLISH(site->peak_serial, base->peak_serial);
    }
    return site;
}

static uint32_t stored_ms(uint64_t time_ns)
{
    return (uint32_t)min_u64(time_ns / MILLISECOND_NS, UINT32_MAX);
}

/*
 * A sample that comes between a grant and its filling takes other memory for that block, and so
 * understates the demand. But if large blocks have grown and nothing has shrunk, this is the peak.
 */
static bool has_only_grown(void)
{
    const struct stored_sample *now = &store.base->latest, *peak = &store.base->at_peak;
    return now->heap_bytes > peak->heap_bytes && now->spilled_bytes == 0 &&
           peak->spilled_bytes == 0 && sampled_swapped_bytes == 0 &&
           now->rss_bytes >= peak->rss_bytes && estimated_bytes >= peak_estimated_bytes;
}

/* Returns the time. */
static uint64_t note_growth(struct stored_site *site)
{
    const uint64_t now_ns = store_now_ns();
    site->last_ms = stored_ms(now_ns);
    if (site->allocations++ == 0)
        site->first_ms = site->last_ms;
    if (site->heap_bytes + site->spilled_bytes > site->peak_bytes) {
        site->peak_bytes = site->heap_bytes + site->spilled_bytes;
        site->risen_ms = site->last_ms;
    }
    if (demand_bytes() > store.base->peak_demand_bytes || has_only_grown())
        move_peak(now_ns);
    return now_ns;
}

/* What is taken away may have been added before the record began. */
static uint64_t changed_by(uint64_t bytes, int64_t change)
{
    return change < 0 ? sub_u64(bytes, (uint64_t)-change) : bytes + (uint64_t)change;
}

void usage_estimate(uint32_t site_number, int64_t bytes)
{
    if (!store_is_open() || site_number == 0 || bytes == 0)
        return;
    struct stored_site *site = site_to_change(site_number);
    site->heap_bytes = changed_by(site->heap_bytes, bytes);
    estimated_bytes = changed_by(estimated_bytes, bytes);
    if (bytes > 0)
        note_growth(site);
}

void usage_correct_estimate(uint32_t site_number, int64_t bytes)
{
    read_estimated_bytes = changed_by(read_estimated_bytes, bytes);
    has_news |= bytes != 0;
    usage_estimate(site_number, bytes);
}

uint64_t usage_estimated_bytes(void)
{
    return estimated_bytes;
}

void record_untouched(uint32_t site_number, int64_t bytes, enum residence residence)
{
    if (!store_is_open() || !store.wants_file || bytes == 0)
        return;
    store_lock();
    struct stored_site *site = site_to_change(site_number);
    has_news |= bytes < 0 && site->untouched_bytes <= site->heap_bytes + site->spilled_bytes;
    site->untouched_bytes = changed_by(site->untouched_bytes, bytes);
    if (residence == RESIDENCE_SPILL)
        untouched_spilled_bytes = changed_by(untouched_spilled_bytes, bytes);
    else
        untouched_heap_bytes = changed_by(untouched_heap_bytes, bytes);
    store_unlock();
}

void record_filled(uint32_t site_number, uint64_t bytes, enum residence residence)
{
    if (!store_is_open() || !store.wants_file || bytes == 0)
        return;
    store_lock();
    record_untouched(site_number, -(int64_t)bytes, residence);
    site_to_change(site_number)->filled_ms = stored_ms(store_now_ns());
    store_unlock();
}

void record_thread_stacks(uint64_t used_bytes)
{
    store_lock();
    has_news |= used_bytes > store.base->latest_parts.other_stack_bytes;
    store.base->latest_parts.other_stack_bytes = used_bytes;
    store_unlock();
}

void record_allocated(uint32_t site_number, uint64_t bytes, enum residence residence)
{
    if (!store_is_open())
        return;
    struct record_base *base = store.base;
    store_lock();
    struct stored_site *site = site_to_change(site_number);
    struct stored_sample *now = &base->latest;
    if (residence == RESIDENCE_HEAP) {
        site->heap_bytes += bytes;
        now->heap_bytes += bytes;
        now->promised_bytes += bytes;
    } else {
        site->spilled_bytes += bytes;
        __atomic_fetch_add(&now->spilled_bytes, bytes, __ATOMIC_RELAXED);
    }
    site->peak_spilled_bytes = max_u64(site->peak_spilled_bytes, site->spilled_bytes);
    most_heap_bytes = max_u64(most_heap_bytes, now->heap_bytes);
    raise_peak_spilled();
    base->peak_tracked_bytes =
        max_u64(base->peak_tracked_bytes, now->heap_bytes + now->spilled_bytes);
    last_grant_ns = note_growth(site);
    const bool earns_summary = base->peak_tracked_bytes >= NOTABLE_BYTES / 2 || now->spilled_bytes;
    store_unlock();
    if (bytes > FRESH_BYTES / 4)
        sampler_expect_growth();
    if (earns_summary)
        stats_keep_stderr();
}

void record_released(uint32_t site_number, uint64_t bytes, enum residence residence)
{
    if (!store_is_open())
        return;
    store_lock();
    struct stored_site *site = site_to_change(site_number);
    struct stored_sample *now = &store.base->latest;
    uint64_t *own = residence == RESIDENCE_HEAP ? &site->heap_bytes : &site->spilled_bytes;
    uint64_t *all = residence == RESIDENCE_HEAP ? &now->heap_bytes : &now->spilled_bytes;
    /* It may have been allocated before the record began. */
    bytes = min_u64(bytes, *own);
    *own -= bytes;
    __atomic_fetch_sub(all, bytes, __ATOMIC_RELAXED);
    if (residence == RESIDENCE_HEAP) {
        now->promised_bytes = sub_u64(now->promised_bytes, bytes);
        promise_is_new = false;
    }
    store_unlock();
}

void record_budget(const struct budget *budget)
{
    atomic_store_explicit(&ceiling_bytes,
                          add_u64(budget->inputs.held_bytes, budget->headroom_bytes),
                          memory_order_relaxed);
}

void record_gauge(enum gauge gauge, uint64_t value)
{
    if (store_is_open())
        __atomic_store_n(&store.base->gauges[gauge], value, __ATOMIC_RELAXED);
    if (gauge == GAUGE_PROMISED_BYTES)
        promise_is_new = true;
}

void record_miss_reason(enum miss_reason reason)
{
    record_gauge(GAUGE_LAST_MISS, (uint64_t)reason + 1);
}

static void set_counter(enum counter counter, uint64_t value)
{
    __atomic_store_n(&store.base->counters[counter], value, __ATOMIC_RELAXED);
}

void record_swapped(uint64_t bytes)
{
    if (!store_is_open())
        return;
    const uint64_t swapped_bytes = sub_u64(bytes, frozen_bytes);
    record_gauge(GAUGE_SWAPPED_BYTES, swapped_bytes);
    raise_peak(&store.base->gauges[GAUGE_PEAK_SWAPPED_BYTES], swapped_bytes);
    raise_peak_spilled();
}

/* The private data that the sites account for, and our own. */
static uint64_t explained_bytes(void)
{
    const uint64_t heap_bytes = __atomic_load_n(&store.base->latest.heap_bytes, __ATOMIC_RELAXED);
    return sub_u64(heap_bytes, untouched_heap_bytes) + estimated_bytes +
           gauge(GAUGE_WORKSPACE_BYTES);
}

void record_private_data(uint64_t bytes)
{
    if (store_is_open())
        unexplained_bytes = (int64_t)sub_u64(bytes, frozen_bytes) - (int64_t)explained_bytes();
    was_surveyed = true;
}

/*
 * A swapped page that is written to becomes anonymous, and its mapping stays. Only a survey can
 * tell that from growth, so in between, the data is taken to have grown as the sites did.
 */
static uint64_t rewritten_bytes(uint64_t anonymous_bytes)
{
    const uint64_t data_bytes = changed_by(explained_bytes(), unexplained_bytes);
    return store.path[0] && was_surveyed
               ? sub_u64(anonymous_bytes + sampled_swapped_bytes,
                         max_u64(data_bytes, max_u64(anonymous_bytes, sampled_swapped_bytes)))
               : 0;
}

void record_swap(const struct swap_totals *totals)
{
    if (!store_is_open())
        return;
    set_counter(COUNTER_SWAP_WRITTEN_BYTES, totals->written_bytes);
    set_counter(COUNTER_SWAP_EVICTED_BYTES, totals->evicted_bytes);
    set_counter(COUNTER_PAUSES, totals->pauses);
    set_counter(COUNTER_PAUSED_NS, totals->paused_ns);
    set_counter(COUNTER_BRAKED_NS, totals->braked_ns);
    set_counter(COUNTER_WAITED_NS, totals->waited_ns);
    record_swapped(totals->swapped_bytes);
    if (totals->pauses > 0)
        stats_keep_stderr();
}

void record_pause_obstacle(enum pause_obstacle obstacle)
{
    record_gauge(GAUGE_PAUSE_OBSTACLE, obstacle);
    if (store_is_open() && obstacle != OBSTACLE_NONE)
        stats_keep_stderr();
}

/* The kernel counts swapped pages that were read back with code and mapped files. */
static void add_resident_swap(struct stored_sample *now, uint64_t shared_memory_bytes)
{
    const struct parts parts = sample_parts(now);
    const uint64_t mapped_bytes = sub_u64(parts.mapped_bytes, shared_memory_bytes);
    if (sampled_swapped_bytes == 0)
        mapped_before_swap_bytes = mapped_bytes;
    else
        now->spill_resident_bytes =
            parts.spill_bytes +
            min_u64(sampled_swapped_bytes, sub_u64(mapped_bytes, mapped_before_swap_bytes));
}

void usage_set_latest(const struct kernel_figures *figures)
{
    struct record_base *base = store.base;
    struct stored_sample *now = &base->latest;
    /* The gauge is older than the figures, so any growth is first taken to be promises kept. */
    if (atomic_exchange(&promise_is_new, false))
        now->promised_bytes = gauge(GAUGE_PROMISED_BYTES);
    const uint64_t touched_before_bytes = now->anonymous_bytes + sampled_swapped_bytes;
    sampled_swapped_bytes = gauge(GAUGE_SWAPPED_BYTES);
    now->promised_bytes =
        sub_u64(min_u64(now->promised_bytes, now->heap_bytes),
                sub_u64(figures->anonymous_bytes + sampled_swapped_bytes, touched_before_bytes));
    now->rss_bytes = figures->rss_bytes;
    now->anonymous_bytes = figures->anonymous_bytes;
    now->read_bytes = figures->read_bytes;
    now->written_bytes = figures->written_bytes;
    base->latest_parts.main_stack_bytes = figures->stack_bytes;
    base->latest_parts.code_bytes = figures->program_code_bytes + figures->library_code_bytes;
    base->latest_parts.shared_memory_bytes = figures->shared_memory_bytes;
    base->latest_parts.rewritten_bytes = rewritten_bytes(figures->anonymous_bytes);
    now->spill_resident_bytes = gauge(GAUGE_SPILL_RESIDENT_BYTES);
    now->workspace_bytes = gauge(GAUGE_WORKSPACE_BYTES);
    add_resident_swap(now, figures->shared_memory_bytes);
    now->allowed_bytes = min_u64(ceiling_bytes, tightest_limit(&base->limits).bytes);
    now->time_ns = store_now_ns();
    live_limits_note_rss(&base->limits, figures->rss_bytes);
    base->peak_rss_bytes =
        max_u64(base->peak_rss_bytes, max_u64(figures->peak_rss_bytes, figures->rss_bytes));
}

/*
 * While arrays fill, the demand wavers by a few MiB, and under the swap RSS stands still, so only
 * the bytes in use show it. What was just freed may seem to be in use.
 */
static bool uses_more_than_at_peak(void)
{
    const struct stored_sample *now = &store.base->latest, *peak = &store.base->at_peak;
    const bool holds_as_much =
        now->heap_bytes + now->spilled_bytes >= peak->heap_bytes + peak->spilled_bytes;
    return (holds_as_much || sampled_swapped_bytes > 0) &&
           min_u64(in_use_bytes(), demand_bytes()) > peak_in_use_bytes;
}

void usage_update(const struct kernel_figures *figures)
{
    const struct record_base *base = store.base;
    usage_set_latest(figures);
    /* What was freed since the last sample may still have been resident in this one. */
    struct stored_sample cautious = base->latest;
    cautious.heap_bytes = max_u64(most_heap_bytes, cautious.heap_bytes);
    const struct stored_sample with_swap = sample_with_swap(cautious, only_swapped_bytes());
    untracked_bytes =
        sample_demand_bytes(&with_swap) - cautious.heap_bytes - cautious.spilled_bytes;
    most_heap_bytes = base->latest.heap_bytes;
    read_estimated_bytes = min_u64(figures->estimated_bytes, estimated_bytes);

    /* A program touches its arrays after it has allocated them all, or shows that it won't. */
    const uint64_t peak_bytes = base->peak_demand_bytes;
    const bool is_fresh =
        last_grant_ns <= base->at_peak.time_ns && base->at_peak.time_ns < last_grant_ns + FRESH_NS;
    const bool is_settling =
        (has_news || is_fresh) && base->latest.rss_bytes >= base->at_peak.rss_bytes;
    const bool is_filling = demand_bytes() >= peak_bytes - peak_bytes / 64 &&
                            (base->latest.rss_bytes > base->at_peak.rss_bytes || is_settling);
    if (demand_bytes() > peak_bytes || is_filling || uses_more_than_at_peak())
        move_peak(base->latest.time_ns);
    has_news = false;
}

void usage_after_fork_in_child(void)
{
    untracked_bytes = most_heap_bytes = last_grant_ns = peak_estimated_bytes = peak_in_use_bytes =
        0;
}
