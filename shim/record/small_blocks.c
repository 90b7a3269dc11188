#include "shim/record/internal.h"

/* A site of 100 MiB gets 800 samples, which puts one standard deviation at 3.5% or less. */
#define LEAST_INTERVAL_BYTES (128 * KIB)
#define MOST_INTERVAL_BYTES (4 * MIB)
/* A process that allocates less than this in all takes no samples. */
#define UNSAMPLED_BYTES (2 * MIB)

enum { MOST_EVEN_SAMPLES = 32768 };

_Thread_local int64_t bytes_until_due;

static enum { NOT_STARTED, COUNTS, SEES_EVERY_BLOCK } _Atomic mode;
static _Atomic uint64_t early_bytes;

static _Thread_local struct {
    int64_t bytes_left;      /* until the next sample */
    int64_t lent_bytes;      /* of those, what `bytes_until_due` was given to count down */
    uint64_t interval_bytes; /* the mean of the gap that is being counted */
    uint64_t random;
    const void *last_sample;
} own;

void small_blocks_start(void)
{
    mode = store.base && process_has_ulimit() ? SEES_EVERY_BLOCK : COUNTS;
}

/* From a half to one and a half intervals, so that no pattern of sizes can keep in step with it. */
static int64_t next_gap_bytes(void)
{
    /* The first thread's seed is fixed, so that a simple job gets the same estimates every time. */
    if (own.random == 0 && early_bytes > 0)
        own.random = (uintptr_t)&own;
    own.random = own.random * UINT64_C(6364136223846793005) + 1;
    return (int64_t)(own.interval_bytes / 2 + (own.random >> 24) % own.interval_bytes);
}

/*
 * Samples of blocks that are freed at once tell nothing, so they become rarer, until one lives on.
 * In a large heap they become rarer too, which keeps the slots mostly empty.
 */
static void choose_interval(void)
{
    const uint64_t least_bytes =
        max_u64(LEAST_INTERVAL_BYTES, usage_estimated_bytes() / MOST_EVEN_SAMPLES);
    const uint64_t longer_bytes =
        min_u64(own.interval_bytes + own.interval_bytes / 16, MOST_INTERVAL_BYTES);
    const bool was_brief = own.last_sample && !sample_table_may_hold(own.last_sample);
    own.interval_bytes = max_u64(least_bytes, was_brief ? longer_bytes : 0);
}

/* The bytes of all the intervals that have ended in this block. */
static uint64_t end_intervals(void)
{
    uint64_t weight_bytes = own.interval_bytes;
    choose_interval();
    while ((own.bytes_left += next_gap_bytes()) < 0)
        weight_bytes += own.interval_bytes;
    return weight_bytes;
}

/* glibc's blocks have a header of 8 bytes, and other allocators' have none. This suits both. */
static double taken_per_charged_byte(void *block, size_t bytes)
{
    const bool knows_sizes =
        modules_find(heap_usable_size_address()) == modules_find((uintptr_t)heap.malloc);
    const size_t usable_bytes = knows_sizes ? heap.usable_size(block) : bytes;
    return (double)round_up(usable_bytes, 16) / (double)(bytes + BLOCK_CHARGE_BYTES);
}

static void sample(void *block, size_t bytes, const void *caller)
{
    const uint64_t weight_bytes = end_intervals();
    if (early_bytes < UNSAMPLED_BYTES) {
        early_bytes += weight_bytes;
        return;
    }
    const uint32_t site = weight_bytes > 0 && attribution_is_possible()
                              ? attribution_site(SITE_SMALL, caller, bytes)
                              : 0;
    if (site == 0)
        return;
    own.last_sample = block;
    sample_table_add(block, site,
                     (uint64_t)((double)weight_bytes * taken_per_charged_byte(block, bytes)));
}

void *small_block_allocated(void *block, size_t bytes, const void *caller)
{
    own.bytes_left -= own.lent_bytes - bytes_until_due;
    own.lent_bytes = bytes_until_due = INT64_MAX / 2; /* for what is allocated meanwhile */
    if (!block && bytes > 0)
        attribution_refused(SITE_SMALL, caller, bytes);
    if (mode == NOT_STARTED)
        own.bytes_left = 0;
    else if (!store.wants_file)
        own.bytes_left =
            MOST_INTERVAL_BYTES; /* the helper's parent still wants to hear of growth */
    else if (block && own.bytes_left < 0)
        sample(block, bytes, caller);
    own.lent_bytes = bytes_until_due = mode == COUNTS ? own.bytes_left : 0;
    return block;
}

void small_block_forget(const void *block)
{
    if (sample_table_may_hold(block) && store_is_ours() && !store_is_locked_here())
        sample_table_remove(block);
}
