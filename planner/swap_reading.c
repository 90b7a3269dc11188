#include "planner/swap_reading.h"

#include "planner/paging.h"
#include "planner/swap_bounds.h"

bool swap_reading_can_be_wide(uint64_t capacity_bytes)
{
    return capacity_bytes >= SMALL_PART * (2 * HUGE_PAGE_BYTES);
}

static uint32_t doubled(uint32_t rounds, unsigned most_doublings)
{
    return (uint32_t)min_u64(2 * max_u64(rounds, 1), 2U << most_doublings);
}

/* A wrong wide round costs more than a wrong narrow one, so narrow spells grow longer. */
static void end_round(struct swap_reading *reading, bool is_dense)
{
    reading->rounds_left -= reading->rounds_left > 0;
    if (reading->is_wide && !is_dense) {
        reading->is_wide = false;
        reading->wide_rounds = 0;
        reading->rounds_left = reading->narrow_rounds =
            doubled(reading->narrow_rounds, MOST_BACK_OFF + 1);
    } else if (reading->is_wide && reading->rounds_left == 0) {
        reading->is_wide = false;
        reading->narrow_rounds /= 2;
    } else if (reading->rounds_left == 0 && is_dense) {
        reading->is_wide = true;
        reading->rounds_left = reading->wide_rounds = doubled(reading->wide_rounds, MOST_BACK_OFF);
    }
}

void swap_reading_observe(struct swap_reading *reading, uint64_t capacity_bytes,
                          uint64_t read_bytes, uint64_t used_bytes)
{
    reading->read_bytes += read_bytes;
    reading->used_bytes += used_bytes;
    if (reading->read_bytes < swap_batch_bytes(capacity_bytes) / 2)
        return;
    end_round(reading, reading->used_bytes >= reading->read_bytes / 3 * 2 &&
                           swap_reading_can_be_wide(capacity_bytes));
    reading->read_bytes = reading->used_bytes = 0;
}

void returns_add(struct returns *returns, const struct swap_unit *unit, uint64_t unit_bytes)
{
    if (unit->is_near_arrival && !unit->is_on_probation)
        returns->cached_bytes += unit->cached_bytes;
    if (unit->returned_bytes == 0)
        return;
    returns->unit_bytes += unit_bytes;
    returns->returned_bytes += unit->returned_bytes;
    returns->resident_bytes += unit->resident_bytes;
    returns->runs += unit->runs;
    returns->open_runs += unit->absent_bytes > unit->resident_bytes / 8 ? unit->runs : 0;
}

bool swap_reading_is_crowded(struct returns all, uint64_t capacity_bytes)
{
    return all.open_runs * HUGE_PAGE_BYTES > capacity_bytes / 2;
}

bool swap_reading_overflows(struct returns all, uint64_t capacity_bytes)
{
    return swap_reading_is_crowded(all, capacity_bytes) &&
           all.cached_bytes > capacity_bytes / IDLE_PART;
}

bool swap_reading_is_by_page(bool was_by_page, struct returns returns)
{
    if (was_by_page && returns.returned_bytes > returns.unit_bytes / PAGES_PER_FETCH)
        return false;
    /* Even a sweep has a short run at each of its two ends. */
    const bool has_short_runs =
        returns.resident_bytes < sub_u64(returns.runs, 2) * STRIP_PAGES * FAULT_AROUND_BYTES;
    return has_short_runs ||
           (was_by_page && returns.resident_bytes <= returns.runs * FAULT_AROUND_BYTES);
}
