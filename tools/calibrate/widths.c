#include "tools/calibrate/internal.h"

#include <math.h>

enum { NARROWEST = 256, WIDEST = 16384, SEARCH_ROUNDS = 2, PROOF_ROUNDS = 5 };

/* Blocks cost the whole call's last bits, so they must win by this much. */
#define LEAST_SPEEDUP 1.05

static uint64_t fastest_width(uint64_t columns, width_timer *seconds_at, void *context)
{
    uint64_t fastest = columns;
    double least_seconds = INFINITY;
    for (int round = 0; round < SEARCH_ROUNDS; round++) {
        for (uint64_t width = NARROWEST; width <= WIDEST && width <= columns / 2; width *= 4) {
            const double seconds = seconds_at(width, context);
            if (seconds < least_seconds) {
                least_seconds = seconds;
                fastest = width;
            }
        }
    }
    return fastest;
}

/*
 * The fastest of several may only have been lucky. So it meets the whole call afresh, and must win
 * every round, and by a margin between their best times.
 */
struct width_choice widths_choose(uint64_t columns, width_timer *seconds_at, void *context)
{
    const struct width_choice whole = {columns, 1};
    const uint64_t width = fastest_width(columns, seconds_at, context);
    if (width == columns)
        return whole;
    double best_whole_seconds = INFINITY;
    double best_block_seconds = INFINITY;
    for (int round = 0; round < PROOF_ROUNDS; round++) {
        const double whole_seconds = seconds_at(columns, context);
        const double block_seconds = seconds_at(width, context);
        if (block_seconds >= whole_seconds)
            return whole;
        best_whole_seconds = fmin(best_whole_seconds, whole_seconds);
        best_block_seconds = fmin(best_block_seconds, block_seconds);
    }
    const double speedup = best_whole_seconds / best_block_seconds;
    return speedup >= LEAST_SPEEDUP ? (struct width_choice){width, speedup} : whole;
}
