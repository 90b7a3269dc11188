#include "tools/report/recommendation.h"

#include "config/size.h"
#include "planner/placement.h"
#include "shim/record/format/output.h"
#include "tools/report/ending.h"
#include "tools/report/estimate.h"

#include <stdarg.h>
#include <stdio.h>

static __attribute__((format(printf, 2, 3))) void say(struct recommendation *recommendation,
                                                      const char *format, ...)
{
    if (recommendation->sentence_count == MOST_SENTENCES)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(recommendation->sentences[recommendation->sentence_count++],
              sizeof *recommendation->sentences, format, arguments);
    va_end(arguments);
}

static struct guard guard_for_next_run(const struct stored_process *process)
{
    if (process->guard == GUARD_OFF)
        return (struct guard){GUARD_BALANCED, 0};
    return (struct guard){(enum guard_kind)process->guard, process->guard_bytes};
}

static uint64_t room_under(uint64_t limit_bytes)
{
    return limit_bytes - limit_bytes / 8;
}

static void recommend_spilling(struct recommendation *recommendation,
                               const struct record_base *base, uint64_t fixed_bytes,
                               bool is_own_limit)
{
    const uint64_t room_bytes = room_under(recommendation->limit_bytes);
    const struct stored_sample peak = sample_at_peak(base);
    const bool must_swap = fixed_bytes >= room_bytes;
    if (must_swap && (!base_can_swap(base, recommendation->limit_bytes) ||
                      sample_parts(&peak).mapped_bytes >= room_bytes)) {
        say(recommendation,
            "Spilling can't bring it under %s: %s is in small allocations, plain mmap and code. "
            "A lower --threshold reaches allocations that are not tiny.",
            SIZE(recommendation->limit_bytes), SIZE(fixed_bytes));
        return;
    }
    const bool has_spilled_here = is_own_limit && base->peak_spilled_bytes > 0;
    /* Allocations spill whole, and which ones do depends on their order. */
    recommendation->disk_bytes = has_spilled_here ? base->peak_spilled_bytes
                                 : must_swap      ? base->peak_demand_bytes
                                                  : base->peak_tracked_bytes;
    say(recommendation, "Under %s, that takes %s%s of local disk (--dirs)%s.",
        SIZE(recommendation->limit_bytes), has_spilled_here ? "" : "up to ",
        SIZE(recommendation->disk_bytes),
        base->process.guard == GUARD_OFF ? ", without guard=off" : "");
}

static void recommend_time(struct recommendation *recommendation, const struct record *record,
                           uint64_t fixed_bytes, struct what_if what_if)
{
    const struct record_base *base = record->base;
    const bool is_as_it_ran = what_if.limit_bytes == UNBOUNDED &&
                              (base->peak_spilled_bytes > 0 || recommendation->disk_bytes == 0);
    const bool can_run = recommendation->disk_bytes > 0 ||
                         recommendation->limit_bytes >= recommendation->limit_to_fit_bytes;
    /* The model prices large arrays, swapped or in a pool. Small objects follow no such pattern. */
    const uint64_t least_limit_bytes =
        min_u64(recommendation->limit_bytes, base->gauges[GAUGE_PEAK_SWAPPED_BYTES] > 0
                                                 ? tightest_limit(&base->limits).bytes
                                                 : UNBOUNDED);
    const bool swaps_small_objects = fixed_bytes >= room_under(least_limit_bytes);
    if (is_as_it_ran || !can_run || swaps_small_objects || !(base->start.flags & RECORD_FINISHED) ||
        base->start.epoch > 0)
        return;
    const struct run_estimate estimate = estimate_run(record, recommendation->limit_bytes,
                                                      fixed_bytes, what_if.disk_bytes_per_second);
    recommendation->estimated_ns = estimate.elapsed_ns;
    say(recommendation, "Under %s it would run for about %s, with a disk of %s/s%s.",
        SIZE(recommendation->limit_bytes), DURATION(estimate.elapsed_ns),
        SIZE(estimate.disk_bytes_per_second),
        what_if.disk_bytes_per_second == UNBOUNDED ? " (assumed; see --disk-rate)" : "");
}

struct recommendation recommendation_for(const struct record *record, struct what_if what_if)
{
    const struct record_base *base = record->base;
    const struct stored_sample peak = sample_at_peak(base);
    const struct parts parts = sample_parts(&peak);
    const uint64_t own_limit_bytes =
        min_u64(tightest_limit(&base->limits).bytes, base->limits.data_bytes);
    const uint64_t tracked_bytes = add_u64(base->at_peak.heap_bytes, base->at_peak.spilled_bytes);
    const uint64_t fixed_bytes =
        add_u64(sub_u64(base->peak_demand_bytes, tracked_bytes), parts.mapped_bytes);
    struct recommendation recommendation = {
        .need_bytes = max_u64(add_u64(tracked_bytes, fixed_bytes), base->peak_rss_bytes),
        .limit_bytes = what_if.limit_bytes == UNBOUNDED ? own_limit_bytes : what_if.limit_bytes,
        .estimated_ns = UNBOUNDED,
    };
    recommendation.limit_to_fit_bytes = round_up(
        placement_limit_to_fit(guard_for_next_run(&base->process), recommendation.need_bytes),
        16 * MIB);
    const bool is_complete = base->start.flags & RECORD_FINISHED;
    say(&recommendation, "In memory it needs %s%s, which --limit %s holds without spilling.",
        is_complete ? "" : "at least ", SIZE(recommendation.need_bytes),
        size_exact_text(recommendation.limit_to_fit_bytes).text);
    if (recommendation.limit_bytes < recommendation.limit_to_fit_bytes ||
        (what_if.limit_bytes == UNBOUNDED && base->peak_spilled_bytes > 0))
        recommend_spilling(&recommendation, base, fixed_bytes, what_if.limit_bytes == UNBOUNDED);
    else if (ending_of(record).memory_kill == MEMORY_KILL_YES)
        say(&recommendation, "It was within its limit, so other processes took the rest. Give it a "
                             "--limit, or its job a --job-limit, that leaves them room.");
    recommend_time(&recommendation, record, fixed_bytes, what_if);
    if (base->limits.address_bytes < recommendation.limit_to_fit_bytes)
        say(&recommendation, "ulimit -v counts spilled memory too, so raise it.");
    return recommendation;
}
