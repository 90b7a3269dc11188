#include "shim/swap/helper/internal.h"

#include "shim/budget/budget.h"

#include <fcntl.h>

bool meter_prepare(struct meter *meter, const struct survey *survey, struct pager_counters pager)
{
    *meter =
        (struct meter){.survey = survey,
                       .pager = pager,
                       .statm_fd = RAW(SYS_openat, AT_FDCWD, "/proc/thread-self/statm", O_RDONLY)};
    return meter->statm_fd >= 0;
}

struct resident meter_read(const struct meter *meter)
{
    char text[128] = "";
    RAW(SYS_pread64, meter->statm_fd, text, sizeof text - 1, 0);
    return resident_in_statm(text);
}

uint64_t meter_own_bytes(const struct meter *meter, struct resident rss)
{
    const struct survey *survey = meter->survey;
    const uint64_t pool_bytes =
        sub_u64(rss.file_bytes, survey->fixed_file_bytes + survey->clean_bytes);
    return rss.total_bytes - (spilled_total_bytes() > 0 ? pool_bytes : 0);
}

bool meter_can_tell_pools(const struct meter *meter)
{
    return meter->survey->swapped_bytes + meter->survey->mapped_bytes == 0;
}

/* The RSS that blocks were sized for. With less, each would swap what the next one needs. */
static uint64_t promised_to_calls(const struct bounds *bounds, uint64_t workspace_bytes)
{
    const uint64_t leased_bytes = leased_swappable_bytes();
    const struct swap_summary summary = swap_summary();
    const uint64_t beside_bytes = summary.fixed_anonymous_bytes + summary.fixed_file_bytes +
                                  workspace_bytes + swap_floor_bytes(bounds->capacity_bytes);
    return leased_bytes > 0 ? min_u64(leased_bytes + beside_bytes, bounds->trigger_bytes) : 0;
}

static bool may_settle(struct capacity capacity)
{
    return spilled_total_bytes() == 0 && !capacity.is_enforced;
}

bool meter_note_demand(struct meter *meter, uint64_t resident_bytes)
{
    const struct capacity capacity = budget_capacity();
    const uint64_t bytes = resident_bytes + meter->survey->absent_bytes;
    const uint64_t changed_bytes =
        max_u64(bytes, meter->demand_bytes) - min_u64(bytes, meter->demand_bytes);
    meter->is_settled = may_settle(capacity) && bytes <= swap_settled_bytes(capacity) &&
                        changed_bytes < swap_drift_bytes(capacity.bytes);
    meter->demand_bytes = bytes;
    return meter->is_settled;
}

bool meter_settles_only_without(const struct meter *meter, uint64_t bytes)
{
    const struct capacity capacity = budget_capacity();
    const uint64_t excess_bytes = sub_u64(meter->demand_bytes, swap_settled_bytes(capacity));
    return may_settle(capacity) && excess_bytes > 0 && excess_bytes <= bytes;
}

struct bounds meter_bounds(const struct meter *meter)
{
    const struct capacity capacity = budget_capacity();
    const uint64_t clean_bytes =
        min_u64(meter->survey->clean_bytes,
                sub_u64(meter->last.file_bytes,
                        meter->survey->fixed_file_bytes + meter->survey->pool_bytes));
    struct bounds bounds = {.capacity_bytes = capacity.bytes,
                            .is_enforced = capacity.is_enforced,
                            .trigger_bytes = swap_trigger_beside_bytes(
                                capacity, meter->growth_bytes_per_ms, clean_bytes)};
    if (meter->is_settled && may_settle(capacity))
        bounds.trigger_bytes =
            max_u64(bounds.trigger_bytes, swap_settled_trigger_bytes(capacity, meter->demand_bytes,
                                                                     meter->growth_bytes_per_ms));
    bounds.own_bytes = bounds.brake_bytes = bounds.trigger_bytes;
    if (spilled_total_bytes() > 0) {
        const struct window window = budget_window();
        const uint64_t fixed_bytes =
            meter->survey->fixed_anonymous_bytes + meter->survey->fixed_file_bytes;
        const uint64_t ceiling_bytes =
            min_u64(add_u64(window.ceiling_bytes, window.workspace_bytes), bounds.trigger_bytes);
        bounds.pinned_bytes = sub_u64(budget_leased_bytes(), window.workspace_bytes);
        bounds.own_bytes =
            sub_u64(ceiling_bytes, swap_window_bytes(sub_u64(ceiling_bytes, fixed_bytes),
                                                     spilled_total_bytes(), meter->traffic));
        bounds.own_bytes =
            max_u64(bounds.own_bytes, promised_to_calls(&bounds, window.workspace_bytes));
        /* The pager aims just below its own margin, and must not set us off by that. */
        const uint64_t behind_bytes = bound_less(capacity.bytes, window.margin_bytes / 4 * 3);
        bounds.trigger_bytes = max_u64(bounds.trigger_bytes, behind_bytes);
        /* Under a small limit the trigger leaves the brake only a page fault or two to act in. */
        bounds.brake_bytes = meter_can_tell_pools(meter) ? behind_bytes : bounds.trigger_bytes;
    }
    bounds.cache_bytes = swap_cache_room_bytes(capacity.bytes, bounds.trigger_bytes);
    return bounds;
}

void meter_follow(struct meter *meter)
{
    const uint64_t now_ns = raw_now_ns();
    const struct resident rss = meter_read(meter);
    const uint64_t grown_bytes = sub_u64(rss.total_bytes, meter->last.total_bytes);
    const uint64_t elapsed_ns = max_u64(now_ns - meter->last_ns, MILLISECOND_NS);
    meter->growth_bytes_per_ms =
        max_u64(meter->growth_bytes_per_ms, grown_bytes * MILLISECOND_NS / elapsed_ns);
    const uint64_t pool_returned_bytes = *meter->pager.returned_bytes;
    meter->traffic.pool_bytes += sub_u64(pool_returned_bytes, meter->pool_returned_bytes);
    meter->pool_returned_bytes = pool_returned_bytes;
    if (now_ns > meter->faded_ns + MOMENT_NS) {
        meter->growth_bytes_per_ms -= meter->growth_bytes_per_ms / FADE_PART;
        meter->traffic.pool_bytes -= meter->traffic.pool_bytes / FADE_PART;
        meter->traffic.own_bytes -= meter->traffic.own_bytes / FADE_PART;
        meter->faded_ns = now_ns;
    }
    if (meter->is_settled && rss.total_bytes < meter->demand_bytes / 4 * 3) {
        meter->is_settled = false; /* it has freed much, and may fill that again at any speed */
        meter->demand_bytes = 0;
    }
    meter->last = rss;
    meter->last_ns = now_ns;
}

void meter_restart(struct meter *meter)
{
    meter->last = meter_read(meter);
    meter->last_ns = raw_now_ns();
}
