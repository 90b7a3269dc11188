#include "shim/record/summary/internal.h"

/* Of a larger limit, the rest goes to the margins. */
static uint64_t more_room_bytes(const struct limit_curve *curve, uint64_t limit_bytes)
{
    return room_under(sub_u64(limit_bytes, curve->least_limit_bytes));
}

static struct curve_part cost_at(const struct limit_curve *curve, uint64_t limit_bytes)
{
    return curve_cost_with(curve->costs, more_room_bytes(curve, limit_bytes),
                           more_room_bytes(curve, curve->fitting_limit_bytes), curve->is_bound);
}

/* The mean of its RSS, weighted by what it read from disk. With no timeline, it is the peak. */
static uint64_t rss_while_paging_bytes(const struct record_base *base)
{
    double sum = 0, weight = 0;
    for (uint32_t i = 1; i < base->sample_count; i++) {
        const struct stored_sample *sample = &base->samples[i];
        const double read = (double)sub_u64(sample->read_bytes, sample[-1].read_bytes);
        sum += read * (double)sample->rss_bytes;
        weight += read;
    }
    return sum < weight * (double)base->peak_rss_bytes ? (uint64_t)(sum / weight)
                                                       : base->peak_rss_bytes;
}

/* A process may have had only a share of its limit, or may have stayed above it. */
static uint64_t had_bytes(const struct record_base *base)
{
    const uint64_t limit_bytes = tightest_limit(&base->limits).bytes;
    if (base->peak_rss_bytes <= limit_bytes / 4 * 3)
        return base->peak_rss_bytes;
    const uint64_t rss_bytes = rss_while_paging_bytes(base);
    return rss_bytes / 9 * 8 < limit_bytes ? limit_bytes : rss_bytes;
}

bool limit_curve_of(struct limit_curve *curve, const struct record_base *base,
                    uint64_t fitting_limit_bytes)
{
    *curve = (struct limit_curve){.costs = &base->curve,
                                  .least_limit_bytes = had_bytes(base),
                                  .fitting_limit_bytes = fitting_limit_bytes,
                                  .is_bound = !base_has_succeeded(base)};
    const struct curve_part paid = curve_cost_with(curve->costs, 0, UNBOUNDED, false);
    curve->in_memory_ns =
        sub_u64(base->latest.time_ns, add_u64(paid.waited_ns, base->counters[COUNTER_WAITED_NS]));
    return paid.disk_bytes > 0 && base->limits.changed_ns == 0 &&
           curve->least_limit_bytes < fitting_limit_bytes;
}

struct curve_point limit_curve_at(const struct limit_curve *curve, uint64_t limit_bytes)
{
    const struct curve_part cost = cost_at(curve, limit_bytes);
    return (struct curve_point){add_u64(curve->in_memory_ns, cost.waited_ns), cost.disk_bytes};
}

static bool is_slow_under(uint64_t limit_bytes, const void *argument)
{
    const struct limit_curve *curve = argument;
    return cost_at(curve, limit_bytes).waited_ns > curve->in_memory_ns / 10 * 3;
}

uint64_t limit_curve_good_bytes(const struct limit_curve *curve)
{
    if (!is_slow_under(curve->least_limit_bytes, curve))
        return curve->least_limit_bytes;
    return bisect_last(curve->least_limit_bytes, curve->fitting_limit_bytes, is_slow_under, curve) +
           1;
}

/*
 * What the process had leaves out its margins, and what the launcher and its like took. So the
 * job's limit is scaled up from the one that it ran under, if that is the one that held it back.
 */
uint64_t limit_curve_job_bytes(const struct limit_curve *curve, const struct record_base *base,
                               uint64_t limit_bytes)
{
    const uint64_t now_bytes = base->limits.job_bytes;
    const uint64_t scaled_bytes = base_job_limit_for(base, limit_bytes);
    const uint64_t fitting_bytes = base_job_limit_for(base, curve->fitting_limit_bytes);
    if (now_bytes >= fitting_bytes || base->limits.option_bytes <= curve->least_limit_bytes)
        return scaled_bytes;
    const double way = (double)sub_u64(limit_bytes, curve->least_limit_bytes) /
                       (double)(curve->fitting_limit_bytes - curve->least_limit_bytes);
    return max_u64(scaled_bytes, now_bytes + (uint64_t)(way * (double)(fitting_bytes - now_bytes)));
}
