#include "shim/swap/helper/internal.h"

#include "shim/swap/swap.h"

static uint64_t excess_bytes(const struct meter *meter, const struct bounds *bounds,
                             struct resident rss, bool is_holding)
{
    const uint64_t pool_bytes = rss.total_bytes - meter_own_bytes(meter, rss);
    return swap_braking_bytes(
        &(struct brake_inputs){.capacity_bytes = bounds->capacity_bytes,
                               .trigger_bytes = bounds->trigger_bytes,
                               .brake_bytes = bounds->brake_bytes,
                               .resident_bytes = rss.total_bytes,
                               .unpinned_bytes = sub_u64(pool_bytes, bounds->pinned_bytes),
                               .probation_bytes = *meter->pager.probation_bytes,
                               .backlog_bytes = *meter->pager.backlog_bytes,
                               .is_enforced = bounds->is_enforced,
                               .is_holding = is_holding});
}

bool brake_is_needed(const struct meter *meter, const struct bounds *bounds)
{
    return excess_bytes(meter, bounds, meter->last, false) >= CHUNK_BYTES;
}

uint64_t brake_hold(const struct meter *meter, const struct bounds *bounds)
{
    const uint64_t start_ns = raw_now_ns();
    uint64_t least_bytes = UNBOUNDED;
    uint64_t now_ns = start_ns;
    pause_end_for_ours();
    for (uint64_t progress_ns = now_ns;; now_ns = raw_now_ns()) {
        const uint64_t bytes = excess_bytes(meter, bounds, meter_read(meter), true);
        progress_ns = bytes < least_bytes ? now_ns : progress_ns;
        least_bytes = min_u64(least_bytes, bytes);
        if (bytes < CHUNK_BYTES || now_ns > progress_ns + MOMENT_NS)
            break;
        helper_sleep(MILLISECOND_NS / 4);
    }
    swap_state.braked_ns += now_ns - start_ns;
    return excess_bytes(meter, bounds, meter_read(meter), false) >= CHUNK_BYTES ? 2 * MOMENT_NS : 0;
}
