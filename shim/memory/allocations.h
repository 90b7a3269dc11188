/* The table of large allocations, by address. Looking up any other address takes no lock. */
#ifndef SPILLWAY_MEMORY_ALLOCATIONS_H
#define SPILLWAY_MEMORY_ALLOCATIONS_H

#include "shim/memory/regions.h"

#include <stdatomic.h>

#define ALLOCATION_BUCKET_BITS 12

struct allocation {
    char *start;
    uint64_t bytes;       /* as asked for */
    struct region region; /* empty for one on the heap */
    uint32_t site;
};

struct allocation_node;
extern struct allocation_node *_Atomic allocation_buckets[1U << ALLOCATION_BUCKET_BITS]
    __attribute__((visibility("hidden")));

static inline size_t allocation_bucket(const void *start)
{
    return (size_t)(((uintptr_t)start * UINT64_C(0x9e3779b97f4a7c15)) >>
                    (64 - ALLOCATION_BUCKET_BITS));
}

/* All that most calls of free() pay. */
static inline bool allocations_may_hold(const void *start)
{
    return atomic_load_explicit(&allocation_buckets[allocation_bucket(start)],
                                memory_order_relaxed) != NULL;
}

bool allocations_find(const void *start, struct allocation *found);

/* False if the table can't grow. */
bool allocations_add(const struct allocation *allocation);
bool allocations_remove(const void *start, struct allocation *removed);

struct heap_totals {
    uint64_t granted_bytes;
    uint64_t promised_bytes; /* granted, but not yet resident */
};

/* Asks the kernel about every heap allocation that was not fully resident before. */
struct heap_totals allocations_survey_heap(void);

/* For fork(). Taken after the budget's lock. */
void allocations_lock(void);
void allocations_unlock(void);

#endif
