#include "planner/swap_reading.h"

#include "planner/swap_bounds.h"

#define WIDE_READ_BYTES (4 * MIB)

enum { LEAST_WIDE_ROUNDS = 2, MOST_WIDE_ROUNDS = 16, LEAST_READS_IN_ROUND = 4 };

void swap_reading_observe(struct swap_reading *reading, uint64_t capacity_bytes,
                          uint64_t read_bytes, uint64_t used_bytes)
{
    const uint64_t round_bytes = swap_batch_bytes(capacity_bytes);
    if (swap_reading_is_wide(reading)) {
        reading->wide_bytes_left = sub_u64(reading->wide_bytes_left, read_bytes);
        return;
    }
    reading->read_bytes += read_bytes;
    reading->used_bytes += used_bytes;
    if (reading->read_bytes < round_bytes / 2)
        return;
    const bool is_dense = reading->used_bytes >= reading->read_bytes / 4 * 3 &&
                          round_bytes >= LEAST_READS_IN_ROUND * WIDE_READ_BYTES;
    const uint64_t rounds =
        is_dense ? min_u64(max_u64(2 * reading->wide_rounds, LEAST_WIDE_ROUNDS), MOST_WIDE_ROUNDS)
                 : 0;
    *reading =
        (struct swap_reading){.wide_bytes_left = rounds * round_bytes, .wide_rounds = rounds};
}
