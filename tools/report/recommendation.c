#include "tools/report/recommendation.h"

#include "config/size.h"
#include "shim/record/format/output.h"
#include "tools/report/ending.h"
#include "tools/report/estimate.h"

static void advise_on_time(struct advice *advice, const struct record *record,
                           struct what_if what_if)
{
    const struct record_base *base = record->base;
    const bool is_as_it_ran = what_if.limit_bytes == UNBOUNDED &&
                              (base->peak_spilled_bytes > 0 || advice->disk_bytes == 0);
    const bool fits = advice->limit_bytes >= advice->limit_to_fit_bytes;
    /* The model prices large arrays, swapped or in a pool. Small objects follow no such pattern. */
    const uint64_t least_limit_bytes =
        min_u64(advice->limit_bytes, base->gauges[GAUGE_PEAK_SWAPPED_BYTES] > 0
                                         ? tightest_limit(&base->limits).bytes
                                         : UNBOUNDED);
    const bool swaps_small_objects = advice->fixed_bytes >= room_under(least_limit_bytes);
    if (is_as_it_ran || (advice->disk_bytes == 0 && !fits) || swaps_small_objects ||
        !(base->start.flags & RECORD_FINISHED) || base->start.epoch > 0)
        return;
    if ((!fits || base->peak_spilled_bytes > 0) && !estimate_applies(record)) {
        advice_say(advice,
                   "Its time under %s can't be estimated: it may go over its data many times, and "
                   "each pass that does not fit runs at the disk's speed.",
                   SIZE(advice->limit_bytes));
        return;
    }
    const struct run_estimate estimate = estimate_run(
        record, advice->limit_bytes, advice->fixed_bytes, what_if.disk_bytes_per_second);
    advice->estimated_ns = estimate.elapsed_ns;
    advice_say(advice, "Under %s it would run for about %s, with a disk of %s/s%s.",
               SIZE(advice->limit_bytes), DURATION(estimate.elapsed_ns),
               SIZE(estimate.disk_bytes_per_second),
               what_if.disk_bytes_per_second == UNBOUNDED ? " (assumed; see --disk-rate)" : "");
}

struct advice recommendation_for(const struct record *record, struct what_if what_if)
{
    struct advice advice;
    advise(&advice, &record->contents, fate_of(record), what_if.limit_bytes);
    if (advice.diagnosis.trouble > TROUBLE_CRASHED)
        advise_on_time(&advice, record, what_if);
    return advice;
}
