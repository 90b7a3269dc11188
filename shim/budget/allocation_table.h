/* The table of large allocations, by address. A look-up hardly ever takes a lock. */
#ifndef SPILLWAY_BUDGET_ALLOCATION_TABLE_H
#define SPILLWAY_BUDGET_ALLOCATION_TABLE_H

#include "shim/budget/spilled.h"
#include "shim/os/memory/touched.h"
#include "shim/record/record.h"

#include <stdatomic.h>
#include <stddef.h>

#define ALLOCATION_BUCKET_BITS 12

struct allocation {
    char *start;
    uint64_t bytes;       /* as asked for, with any room to grow that realloc() added */
    struct region region; /* empty for one on the heap */
    uint32_t site;
    /* allocation_table_find() leaves these two empty. */
    struct touched touched; /* of a block on the heap, what was resident at the last survey */
    struct touched used;    /* the most that the record has been told is in use, wherever it lies */
};

struct allocation_node;
extern struct allocation_node *_Atomic allocation_buckets[1U << ALLOCATION_BUCKET_BITS]
    __attribute__((visibility("hidden")));

static inline size_t allocation_bucket(const void *start)
{
    return (size_t)(((uintptr_t)start * UINT64_C(0x9e3779b97f4a7c15)) >>
                    (64 - ALLOCATION_BUCKET_BITS));
}

static inline enum residence residence_of(const struct allocation *allocation)
{
    return allocation->region.start ? RESIDENCE_SPILL : RESIDENCE_HEAP;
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

/* Copies out those in one bucket that are not yet known to be all in use. Returns how many. */
size_t allocation_table_unused(size_t bucket, struct allocation *found, size_t most);

/*
 * Raises what is in use of an allocation that is still in the table, and tells the record. Returns
 * what it was before.
 */
struct touched allocation_table_note_use(const struct allocation *allocation, struct touched used);

/* Under the lock: visits the blocks that lie on the heap. */
void allocation_table_visit_heap(void (*visit)(const struct allocation *allocation, void *context),
                                 void *context);

/* Under the lock: one of those has been given a region. The record is told too. */
void allocation_table_note_overlay(const struct allocation *allocation);

/* For fork(). Taken after the budget's lock. */
void allocation_table_lock(void);
void allocation_table_unlock(void);

#endif
