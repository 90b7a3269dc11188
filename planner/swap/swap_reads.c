#include "planner/swap/swap.h"

bool swap_reads_can_be_wide(uint64_t capacity_bytes)
{
    return capacity_bytes >= SMALL_PART * (2 * HUGE_PAGE_BYTES);
}

static uint32_t doubled(uint32_t rounds, unsigned most_doublings)
{
    return (uint32_t)min_u64(2 * max_u64(rounds, 1), 2U << most_doublings);
}

/* Chooses the next round's size. A wrong wide one costs more, so narrow spells grow longer. */
static void end_round(struct swap_reads *reads, bool is_dense)
{
    reads->rounds_left -= reads->rounds_left > 0;
    if (reads->is_wide && !is_dense) {
        reads->is_wide = false;
        reads->wide_rounds = 0;
        reads->rounds_left = reads->narrow_rounds =
            doubled(reads->narrow_rounds, MOST_BACK_OFF + 1);
    } else if (reads->is_wide && reads->rounds_left == 0) {
        reads->is_wide = false;
        reads->narrow_rounds /= 2;
    } else if (reads->rounds_left == 0 && is_dense) {
        reads->is_wide = true;
        reads->rounds_left = reads->wide_rounds = doubled(reads->wide_rounds, MOST_BACK_OFF);
    }
}

void swap_reads_observe(struct swap_reads *reads, uint64_t capacity_bytes, uint64_t read_bytes,
                        uint64_t used_bytes)
{
    reads->read_bytes += read_bytes;
    reads->used_bytes += used_bytes;
    if (reads->read_bytes < swap_batch_bytes(capacity_bytes) / 2)
        return;
    end_round(reads, reads->used_bytes >= reads->read_bytes / 3 * 2 &&
                         swap_reads_can_be_wide(capacity_bytes));
    reads->read_bytes = reads->used_bytes = 0;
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

bool swap_reads_is_crowded(struct returns all, uint64_t capacity_bytes)
{
    return all.open_runs * HUGE_PAGE_BYTES > capacity_bytes / 2;
}

bool swap_reads_overflows(struct returns all, uint64_t capacity_bytes)
{
    return swap_reads_is_crowded(all, capacity_bytes) &&
           all.cached_bytes > capacity_bytes / IDLE_PART;
}

bool swap_reads_is_by_page(bool was_by_page, struct returns returns)
{
    if (was_by_page && returns.returned_bytes > returns.unit_bytes / PAGES_PER_FETCH)
        return false;
    /* Even a sweep has a short run at each of its two ends. */
    const bool has_short_runs =
        returns.resident_bytes < sub_u64(returns.runs, 2) * STRIP_PAGES * FAULT_AROUND_BYTES;
    return has_short_runs ||
           (was_by_page && returns.resident_bytes <= returns.runs * FAULT_AROUND_BYTES);
}
