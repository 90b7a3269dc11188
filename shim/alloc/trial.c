#include "shim/alloc/internal.h"

/* Up to this many times the capacity, or this size, reserving a whole block costs little. */
#define USUAL_CAPACITIES 16
#define USUAL_BYTES GIB
/* What was swapped has to be copied, so this part of a block is proof enough. */
#define PROVING_PART 8
/* An attempt that fails may have paused the program. */
#define RETRY_NS (2 * SECOND_NS)

enum { TRIALS_MOST = 8 };

static struct trial {
    _Atomic uint64_t bytes; /* 0 if the place is free */
    const char *_Atomic start;
} trials[TRIALS_MOST];

static _Atomic uint64_t retry_ns;

static bool take_is_strict(char *line, void *is_strict)
{
    *(bool *)is_strict = kernel_number(line) == 2;
    return false;
}

/* If it is, the kernel could refuse the pages that a converted block has to get back at free(). */
static bool overcommit_is_strict(void)
{
    bool is_strict = false;
    kernel_file_lines((struct kernel_file){"/proc/sys/vm", "/overcommit_memory"}, take_is_strict,
                      &is_strict);
    return is_strict;
}

/*
 * There is no trial where the kernel enforces the limit, since one system call can fill more of the
 * block than fits. Nor under `ulimit -v`, where our own threads may not start the pager's.
 */
bool trial_suits(uint64_t bytes)
{
    const struct capacity capacity = budget_capacity();
    if (bytes <= USUAL_BYTES || bytes / USUAL_CAPACITIES <= capacity.bytes)
        return false;
    bool has_place = false;
    uint64_t all_bytes = bytes;
    for (const struct trial *trial = trials; trial < trials + TRIALS_MOST; trial++) {
        has_place = has_place || trial->bytes == 0;
        all_bytes = add_u64(all_bytes, trial->bytes);
    }
    return has_place && swap_summary().can_swap && !capacity.is_enforced &&
           all_bytes <= swap_disks_most_bytes() && !addresses_are_limited() &&
           !overcommit_is_strict();
}

/* If other threads have taken the last place meanwhile, the block is swapped for good. */
void trial_begin(const void *start, uint64_t bytes)
{
    for (struct trial *trial = trials; trial < trials + TRIALS_MOST; trial++) {
        if (atomic_compare_exchange_strong(&trial->bytes, &(uint64_t){0}, bytes)) {
            trial->start = start;
            return;
        }
    }
}

/* The trial's block if the range touches it, or else NULL. */
static const char *block_under(const struct trial *trial, const void *start, uint64_t bytes)
{
    const char *block = trial->start;
    return (uintptr_t)start < (uintptr_t)block + trial->bytes &&
                   (uintptr_t)block < add_u64((uintptr_t)start, bytes)
               ? block
               : NULL;
}

void trials_end_in(const void *start, uint64_t bytes)
{
    for (struct trial *trial = trials; trial < trials + TRIALS_MOST; trial++) {
        const char *block = block_under(trial, start, bytes);
        if (block && atomic_compare_exchange_strong(&trial->start, &block, NULL))
            trial->bytes = 0;
    }
}

static bool goes_on(const void *block)
{
    bool is_listed = false;
    for (const struct trial *trial = trials; trial < trials + TRIALS_MOST; trial++)
        is_listed = is_listed || trial->start == block;
    return is_listed;
}

static void convert(const char *block)
{
    if (!block || clock_now_ns() < retry_ns)
        return;
    if (overlay_make(block, goes_on))
        trials_end_in(block, 1);
    else
        retry_ns = clock_now_ns() + RETRY_NS;
}

void trials_review(void)
{
    for (const struct trial *trial = trials; trial < trials + TRIALS_MOST; trial++)
        if (swap_state.falls_short || swap_summary().swapped_bytes > trial->bytes / PROVING_PART)
            convert(trial->start);
}

void trial_note_use(const void *start, uint64_t bytes)
{
    for (size_t i = 0; i < TRIALS_MOST && bytes > swap_resident_bytes(budget_capacity()); i++)
        convert(block_under(&trials[i], start, 1));
}
