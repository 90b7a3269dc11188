/*
 * Attributes small allocations by sampling bytes. Each thread counts down the bytes that it
 * allocates, and the block in which the count runs out is a *sample*: it stands for all the bytes
 * of one interval, until it is freed. The two tests here are all that other blocks pay.
 */
#ifndef SPILLWAY_RECORD_SMALL_BLOCKS_H
#define SPILLWAY_RECORD_SMALL_BLOCKS_H

#include "planner/common/likely.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* Added to each block's size, so that even the tiniest count for about what they take. */
    BLOCK_CHARGE_BYTES = 16,
    SAMPLE_SLOT_BITS = 18
};

extern _Thread_local int64_t bytes_until_due __attribute__((visibility("hidden")));
/* For each slot, 0 if no live sample has it. The mask is 0 until there has been a sample. */
extern _Atomic uint8_t sample_tags[1U << SAMPLE_SLOT_BITS] __attribute__((visibility("hidden")));
extern _Atomic size_t sample_slot_mask __attribute__((visibility("hidden")));

/* Before a small allocation. If true, its result goes to small_block_allocated(). */
static inline bool small_block_is_due(size_t bytes)
{
    bytes_until_due -= (int64_t)bytes + BLOCK_CHARGE_BYTES;
    return UNLIKELY(bytes_until_due < 0);
}

/* Neighbouring blocks have neighbouring slots, so that free() seldom misses the cache for them. */
static inline size_t sample_slot(const void *block)
{
    return ((uintptr_t)block >> 4 ^ (uintptr_t)block >> (4 + SAMPLE_SLOT_BITS)) &
           atomic_load_explicit(&sample_slot_mask, memory_order_relaxed);
}

/* Before a block is freed or resized. If true, it goes to small_block_forget(). */
static inline bool small_block_may_be_sample(const void *block)
{
    return atomic_load_explicit(&sample_tags[sample_slot(block)], memory_order_relaxed) != 0;
}

/* `block` is NULL if the heap refused. `caller` is the call's return address. Returns `block`. */
void *small_block_allocated(void *block, size_t bytes, const void *caller);
void small_block_forget(const void *block);

/* Before main, once the record has started. */
void small_blocks_start(void);

#endif
