#include "shim/record/summary/internal.h"

/* Where only the peak is known, a site that exceeds it by less may still have been used in part. */
#define PARTLY_USED_BYTES (64 * MIB)

static uint64_t time_of(const struct record_base *base, enum moment moment)
{
    return (moment == AT_PEAK ? &base->at_peak : &base->latest)->time_ns;
}

static struct holding held_by(const struct record_base *base, enum moment moment,
                              const struct stored_site *site)
{
    return moment == AT_PEAK
               ? site_at_peak(base, site)
               : (struct holding){site->heap_bytes, site->spilled_bytes, site->untouched_bytes};
}

/* Whether the record breaks off at that moment, while the program is filling the site's memory. */
static bool ends_in_fill(const struct record_base *base, enum moment moment,
                         const struct stored_site *site)
{
    const uint64_t seen_ns = min_u64(site->filled_ms * MILLISECOND_NS, time_of(base, moment));
    return !(base->start.flags & RECORD_FINISHED) && seen_ns > 0 &&
           seen_ns + FRESH_NS > base->latest.time_ns;
}

static uint64_t untouched_in(const struct record_base *base, enum moment moment,
                             const struct stored_site *site, struct holding held)
{
    const uint64_t all_bytes = add_u64(held.heap_bytes, held.spilled_bytes);
    const uint64_t ever_bytes =
        add_u64(base->peak_rss_bytes, base->gauges[GAUGE_PEAK_SWAPPED_BYTES]);
    const uint64_t slack_bytes = base->sample_count > 0 ? FRESH_BYTES : PARTLY_USED_BYTES;
    /* With no record file, or one of version 1, nobody has looked. Only the impossible is known. */
    if (held.untouched_bytes == 0)
        return held.heap_bytes > add_u64(ever_bytes, slack_bytes) ? held.heap_bytes : 0;
    const bool is_young =
        site->last_ms * MILLISECOND_NS + FRESH_NS > time_of(base, moment) && site->allocations > 0;
    /* A slow fill can end in a rush. But a buffer that is mostly empty may well stay so. */
    const uint64_t unseen_bytes = all_bytes / (ends_in_fill(base, moment, site) ? 2 : 8);
    const bool may_be_full =
        held.untouched_bytes <= FRESH_BYTES && (is_young || held.untouched_bytes <= unseen_bytes);
    return may_be_full ? 0 : min_u64(held.untouched_bytes, all_bytes);
}

static struct holding less(struct holding held, uint64_t untouched_bytes)
{
    const uint64_t on_disk_bytes = min_u64(untouched_bytes, held.spilled_bytes);
    return (struct holding){sub_u64(held.heap_bytes, untouched_bytes - on_disk_bytes),
                            held.spilled_bytes - on_disk_bytes, untouched_bytes};
}

struct holding account_site(const struct record_base *base, const struct account *account,
                            const struct stored_site *site)
{
    const struct holding held = held_by(base, account->moment, site);
    if (!site_is_estimated(site))
        return less(held, untouched_in(base, account->moment, site, held));
    if (account->estimated_bytes >= account->sampled_bytes)
        return (struct holding){.heap_bytes = held.heap_bytes};
    const double share = (double)account->estimated_bytes / (double)account->sampled_bytes;
    return (struct holding){.heap_bytes =
                                (uint64_t)(share * (double)min_u64(held.heap_bytes, INT64_MAX))};
}

struct large_totals {
    uint64_t heap_bytes, spilled_bytes;
    uint64_t seen_heap_bytes; /* without what is only taken to be touched */
};

static struct large_totals add_up_sites(const struct record_base *base, struct account *account)
{
    struct large_totals large = {0};
    for (const struct stored_site *site = base->sites; site < base->sites + base->site_count;
         site++) {
        const struct holding held = held_by(base, account->moment, site);
        if (site_is_estimated(site)) {
            account->sampled_bytes = add_u64(account->sampled_bytes, held.heap_bytes);
            continue;
        }
        const struct holding charged = account_site(base, account, site);
        const uint64_t unseen_bytes = max_u64(held.untouched_bytes, charged.untouched_bytes);
        large.heap_bytes = add_u64(large.heap_bytes, charged.heap_bytes);
        large.spilled_bytes = add_u64(large.spilled_bytes, charged.spilled_bytes);
        large.seen_heap_bytes = add_u64(large.seen_heap_bytes, less(held, unseen_bytes).heap_bytes);
        account->untouched_bytes = add_u64(account->untouched_bytes, charged.untouched_bytes);
    }
    account->large_bytes = add_u64(large.heap_bytes, large.spilled_bytes);
    return large;
}

/* The kernel does not say which file pages are code, so that is taken to be resident first. */
static void divide_mapped(struct account *account, const struct stored_parts *more,
                          uint64_t mapped_bytes)
{
    account->shared_memory_bytes = min_u64(more->shared_memory_bytes, mapped_bytes);
    const uint64_t rest_bytes = mapped_bytes - account->shared_memory_bytes;
    account->code_bytes = more->code_bytes ? min_u64(more->code_bytes, rest_bytes) : rest_bytes;
    account->file_bytes = rest_bytes - account->code_bytes;
}

static uint64_t needed_in(const struct account *account)
{
    const uint64_t terms[] = {account->large_bytes, account->estimated_bytes,
                              account->other_bytes, account->stack_bytes,
                              account->code_bytes,  account->shared_memory_bytes};
    uint64_t sum_bytes = 0;
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++)
        sum_bytes = add_u64(sum_bytes, terms[i]);
    return sum_bytes;
}

struct account account_at(const struct record_base *base, enum moment moment)
{
    const struct stored_parts *more =
        moment == AT_PEAK ? &base->at_peak_parts : &base->latest_parts;
    const struct stored_sample sample =
        moment == AT_PEAK ? sample_at_peak(base) : sample_latest(base);
    const uint64_t swapped_bytes =
        sub_u64(base->gauges[moment == AT_PEAK ? GAUGE_AT_PEAK_SWAPPED_BYTES : GAUGE_SWAPPED_BYTES],
                more->rewritten_bytes);
    const struct parts parts = sample_parts(&sample);
    struct account account = {moment, sample.time_ns, .rss_bytes = sample.rss_bytes,
                              .workspace_bytes = parts.workspace_bytes};
    const struct large_totals large = add_up_sites(base, &account);
    divide_mapped(&account, more, parts.mapped_bytes);

    const uint64_t anonymous_bytes =
        add_u64(parts.heap_bytes + parts.untracked_bytes, swapped_bytes);
    account.estimated_bytes =
        min_u64(account.sampled_bytes,
                add_u64(sub_u64(anonymous_bytes, large.seen_heap_bytes), more->unread_bytes));
    const uint64_t rest_bytes =
        sub_u64(anonymous_bytes, add_u64(large.heap_bytes, account.estimated_bytes));
    account.stack_bytes =
        min_u64(add_u64(more->main_stack_bytes, more->other_stack_bytes), rest_bytes);
    account.other_bytes = rest_bytes - account.stack_bytes;

    const uint64_t all_bytes =
        add_u64(needed_in(&account), account.file_bytes + account.workspace_bytes);
    const uint64_t excess_bytes = sub_u64(all_bytes, account.rss_bytes);
    account.other_bytes += sub_u64(account.rss_bytes, all_bytes);
    account.away_bytes = min_u64(
        excess_bytes, sub_u64(add_u64(large.spilled_bytes, swapped_bytes), parts.spill_bytes));
    account.unseen_bytes = excess_bytes - account.away_bytes;
    return account;
}

bool base_need_is_bound(const struct record_base *base)
{
    return base->sample_count == 0 && base->peak_spilled_bytes > 0;
}

/* The kernel's own peak, which also covers what came and went between two samples. */
static uint64_t most_resident_bytes(const struct record_base *base, const struct account *peak)
{
    uint64_t file_bytes = max_u64(peak->file_bytes, account_at(base, AT_END).file_bytes);
    for (uint32_t i = 0; i < base->sample_count && base->latest_parts.code_bytes > 0; i++)
        file_bytes = max_u64(
            file_bytes, sub_u64(sample_parts(&base->samples[i]).mapped_bytes,
                                add_u64(base->latest_parts.code_bytes, peak->shared_memory_bytes)));
    return sub_u64(base->peak_rss_bytes, file_bytes);
}

/* That leaves out what was swapped, so there its rise is taken to have filled untouched pages. */
uint64_t base_filled_unseen_bytes(const struct record_base *base, const struct account *peak)
{
    if (base->sample_count == 0 || base->gauges[GAUGE_AT_PEAK_SWAPPED_BYTES] == 0)
        return 0;
    const uint64_t sampled_bytes = sub_u64(peak->rss_bytes, peak->file_bytes);
    return min_u64(sub_u64(most_resident_bytes(base, peak), sampled_bytes), peak->untouched_bytes);
}

uint64_t base_need_bytes(const struct record_base *base)
{
    const struct account peak = account_at(base, AT_PEAK);
    const uint64_t resident_bytes = most_resident_bytes(base, &peak);
    if (base->sample_count == 0)
        return add_u64(resident_bytes, base->peak_spilled_bytes);
    return max_u64(add_u64(needed_in(&peak), base_filled_unseen_bytes(base, &peak)),
                   resident_bytes);
}
