/* Large allocations: placed by the planner, tracked in the table, and told to the record. */
#ifndef SPILLWAY_ALLOC_ALLOCATE_H
#define SPILLWAY_ALLOC_ALLOCATE_H

#include "shim/budget/allocation_table.h"
#include "shim/record/small_blocks.h"

#include <stdbool.h>
#include <stddef.h>

struct request {
    size_t bytes;
    size_t alignment; /* a power of two, or 0 for malloc()'s own */
    bool zeroed;
};

/* These two are called under the re-entry guard, and return NULL if there is no memory to be had.
 */
void *allocate_large(struct request request);

/* For data of our own that will only pass through transfers. Also under the re-entry guard. */
void *allocate_spilled(size_t bytes);

/* `pointer` or `bytes` is large. `bytes` is not 0. On failure the old allocation is untouched. */
void *reallocate_large(void *pointer, size_t bytes);

/* Whether the block is so near to `bytes`, and no smaller, that realloc() has nothing to do. */
bool allocation_serves(const struct allocation *allocation, size_t bytes);

/* Before a block is freed or resized. If false, neither the table nor the record has it. */
static inline bool may_be_known(const void *pointer)
{
    return UNLIKELY(allocation_table_may_hold(pointer) || small_block_may_be_sample(pointer));
}

/* False, having done nothing, if the pointer is not one of ours. Leaves errno alone. */
bool release_if_large(void *pointer);

/* Takes a block of the heap out of the table, before the heap changes it in a way of its own. */
void allocation_disown(void *pointer);

/* malloc_usable_size() */
size_t allocation_usable_bytes(void *pointer);

/* memcpy(), or memset() to 0 if `from` is NULL, within the budget however much is spilled. */
void copy_within_budget(char *to, const char *from, size_t bytes);

#endif
