#include "shim/swap/brake.h"

#include "planner/paging.h"
#include "shim/os/raw.h"
#include "shim/pause/helper.h"
#include "shim/pause/pause.h"
#include "shim/swap/shared_state.h"

/*
 * The pools' page cache that nobody maps may lie on top of the trigger. The brake lets go only when
 * that has `slack_bytes` to spare, so that it is not needed again at once.
 */
static uint64_t excess_bytes(const struct meter *meter, const struct bounds *bounds,
                             struct usage usage, uint64_t slack_bytes)
{
    const uint64_t backlog_bytes = *meter->pager.backlog_bytes;
    const uint64_t cached_bytes = backlog_bytes + *meter->pager.probation_bytes;
    const uint64_t cache_room_bytes =
        bounds->capacity_bytes / (bounds->is_enforced ? MARGIN_PART : IDLE_PART);
    const uint64_t over_bytes = max_u64(sub_u64(usage.resident_bytes, bounds->trigger_bytes),
                                        sub_u64(usage.resident_bytes + cached_bytes + slack_bytes,
                                                add_u64(bounds->trigger_bytes, cache_room_bytes)));
    const uint64_t pool_bytes = usage.resident_bytes - meter_own_bytes(meter, usage);
    return min_u64(over_bytes,
                   backlog_bytes + sub_u64(pool_bytes, bounds->pinned_bytes + LEAST_WINDOW_BYTES));
}

bool brake_is_needed(const struct meter *meter, const struct bounds *bounds)
{
    return excess_bytes(meter, bounds, meter->last, 0) >= CHUNK_BYTES;
}

uint64_t brake_hold(const struct meter *meter, const struct bounds *bounds)
{
    const uint64_t start_ns = raw_now_ns();
    const uint64_t slack_bytes = bounds->capacity_bytes / MARGIN_PART;
    uint64_t least_bytes = UNBOUNDED;
    uint64_t now_ns = start_ns;
    pause_end_for_ours();
    for (uint64_t progress_ns = now_ns;; now_ns = raw_now_ns()) {
        const uint64_t bytes = excess_bytes(meter, bounds, meter_read(meter), slack_bytes);
        progress_ns = bytes < least_bytes ? now_ns : progress_ns;
        least_bytes = min_u64(least_bytes, bytes);
        if (bytes < CHUNK_BYTES || now_ns > progress_ns + MOMENT_NS)
            break;
        helper_sleep(MILLISECOND_NS / 4);
    }
    swap_state.braked_ns += now_ns - start_ns;
    return excess_bytes(meter, bounds, meter_read(meter), 0) >= CHUNK_BYTES ? 2 * MOMENT_NS : 0;
}
