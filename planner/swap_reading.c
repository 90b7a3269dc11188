#include "planner/swap_reading.h"

#include "planner/swap_bounds.h"

enum { LEAST_ROUNDS = 2, MOST_ROUNDS = 16, LEAST_READS_IN_BATCH = 4 };

bool swap_reading_can_be_wide(uint64_t capacity_bytes)
{
    return swap_batch_bytes(capacity_bytes) >= LEAST_READS_IN_BATCH * (2 * HUGE_PAGE_BYTES);
}

static uint32_t doubled(uint32_t rounds)
{
    return (uint32_t)min_u64(max_u64(2 * (uint64_t)rounds, LEAST_ROUNDS), MOST_ROUNDS);
}

static void end_round(struct swap_reading *reading, bool is_dense)
{
    reading->rounds_left -= reading->rounds_left > 0;
    if (reading->is_wide && !is_dense) {
        reading->is_wide = false;
        reading->wide_rounds = 0;
        reading->rounds_left = reading->narrow_rounds = doubled(reading->narrow_rounds);
    } else if (reading->is_wide && reading->rounds_left == 0) {
        reading->is_wide = false;
        reading->narrow_rounds /= 2;
    } else if (reading->rounds_left == 0 && is_dense) {
        reading->is_wide = true;
        reading->rounds_left = reading->wide_rounds = doubled(reading->wide_rounds);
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
