/*
 * How much a touch of swapped memory reads. The kernel's usual read is *narrow*, at most the disk's
 * read-ahead. A *wide* read takes two huge pages. That halves the wait of a sweep in either
 * direction, but scattered touches would waste nearly all of it. A wide read also maps all that it
 * brings, which hides the waste. So we judge only narrow rounds, and come back to one now and then.
 */
#ifndef SPILLWAY_PLANNER_SWAP_READING_H
#define SPILLWAY_PLANNER_SWAP_READING_H

#include <stdbool.h>
#include <stdint.h>

/* It starts as all zeroes, which is narrow. */
struct swap_reading {
    uint64_t wide_bytes_left; /* to be read before the next narrow round */
    uint64_t wide_rounds;     /* how long the last wide spell was */
    uint64_t read_bytes;      /* these two count the present narrow round */
    uint64_t used_bytes;
};

/* Since the last call, the disk has given `read_bytes`, and `used_bytes` came back into RSS. */
void swap_reading_observe(struct swap_reading *reading, uint64_t capacity_bytes,
                          uint64_t read_bytes, uint64_t used_bytes);

static inline bool swap_reading_is_wide(const struct swap_reading *reading)
{
    return reading->wide_bytes_left > 0;
}

#endif
