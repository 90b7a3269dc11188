/* The table of large allocations, by address. A look-up hardly ever takes a lock. */
#ifndef SPILLWAY_BUDGET_ALLOCATION_TABLE_H
#define SPILLWAY_BUDGET_ALLOCATION_TABLE_H

#include "shim/budget/spilled.h"

#include <stdatomic.h>
#include <stddef.h>

#define ALLOCATION_BUCKET_BITS 12

/* How much of a block on the heap was resident when the kernel was last asked. */
struct touched {
    uint64_t bytes;
    uint64_t prefix_bytes; /* of those, the whole pages at its start */
};

struct allocation {
    char *start;
    uint64_t bytes;       /* as asked for, with any room to grow that realloc() added */
    struct region region; /* empty for one on the heap */
    uint32_t site;
    struct touched touched; /* allocation_table_find() leaves it empty */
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
static inline bool allocation_table_may_hold(const void *start)
{
    return atomic_load_explicit(&allocation_buckets[allocation_bucket(start)],
                                memory_order_relaxed) != NULL;
}

/* Only for the thread that owns `start`, as the caller of free() or realloc() does. */
bool allocation_table_find(const void *start, struct allocation *found);

/* False if the table can't grow. */
bool allocation_table_add(const struct allocation *allocation);
bool allocation_table_remove(const void *start, struct allocation *removed);

struct heap_totals {
    uint64_t granted_bytes;
    uint64_t promised_bytes; /* granted, but not yet resident */
};

/* Takes no lock. Pages that were touched since the last survey still count as promised. */
struct heap_totals allocation_table_totals(void);

/* Asks the kernel about every heap allocation that was not fully resident before. */
struct heap_totals allocation_table_survey(void);

/* For fork(). Taken after the budget's lock. */
void allocation_table_lock(void);
void allocation_table_unlock(void);

#endif
