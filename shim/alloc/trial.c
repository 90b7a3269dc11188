#include "shim/alloc/trial.h"

#include "shim/alloc/overlay.h"
#include "shim/budget/swap_footing.h"
#include "shim/swap/swap_disks.h"

#include <stdatomic.h>

/* Up to this many times the capacity, or this size, a block that is reserved whole wastes little.
 */
#define USUAL_CAPACITIES 16
#define USUAL_BYTES GIB

static struct trial {
    _Atomic uint64_t bytes; /* 0 if the place is free */
    const char *_Atomic start;
} trials[8];

static struct trial *const trials_end = trials + sizeof trials / sizeof *trials;

bool trial_suits(uint64_t bytes)
{
    bool has_place = false;
    for (const struct trial *trial = trials; trial < trials_end; trial++)
        has_place = has_place || trial->bytes == 0;
    return has_place && swap_footing().can_swap && bytes > USUAL_BYTES &&
           bytes / USUAL_CAPACITIES > budget_capacity().bytes && bytes <= swap_disks_most_bytes();
}

/* If other threads have taken the last place meanwhile, the block is swapped for good. */
void trial_begin(const void *start, uint64_t bytes)
{
    for (struct trial *trial = trials; trial < trials_end; trial++) {
        if (atomic_compare_exchange_strong(&trial->bytes, &(uint64_t){0}, bytes)) {
            trial->start = start;
            return;
        }
    }
}

void trial_end(const void *start)
{
    for (struct trial *trial = trials; trial < trials_end; trial++)
        if (trial->start == start &&
            atomic_compare_exchange_strong(&trial->start, &(const char *){start}, NULL))
            trial->bytes = 0;
}

static void convert(const char *start)
{
    if (start && overlay_make(start))
        trial_end(start);
}

/* What was swapped has to be copied, so an eighth of the block is enough. */
void trials_review(void)
{
    for (struct trial *trial = trials; trial < trials_end; trial++)
        if (swap_footing().swapped_bytes > trial->bytes / 8)
            convert(trial->start);
}

void trial_note_operand(const void *start, uint64_t bytes)
{
    for (struct trial *trial = trials; trial < trials_end; trial++) {
        const char *block = trial->start;
        if ((uintptr_t)start - (uintptr_t)block < trial->bytes && bytes > budget_capacity().bytes)
            convert(block);
    }
}
