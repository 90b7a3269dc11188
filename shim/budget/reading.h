/* A reading: what the kernel and the other processes say about memory at one moment. */
#ifndef SPILLWAY_BUDGET_READING_H
#define SPILLWAY_BUDGET_READING_H

#include "shim/budget/allocation_table.h"
#include "shim/budget/limit_sharing.h"

struct reading {
    struct snapshot snapshot;
    struct claim claim;
    struct shares shares;
    struct heap_totals heap;
    uint64_t started_ns;
    uint64_t taken_ns;       /* when it was complete; 0 if there is none */
    uint64_t admitted_bytes; /* what was on its way to the heap meanwhile */
    bool can_swap;
    bool is_exact; /* the kernel was asked which of the heap's pages are resident */
};

/* What the kernel can't tell us. Any thread changes these without a lock. */
struct own_counts {
    _Atomic uint64_t admitted_bytes; /* on their way into the allocation table */
    _Atomic uint64_t long_leased_bytes;
    _Atomic uint64_t workspace_bytes;
    _Atomic uint64_t other_file_bytes;
};

/* Heap that is granted, or about to be, and is not yet resident. */
uint64_t own_promised_bytes(const struct own_counts *own);

/* Whether our promises have changed enough that the neighbours should hear of it. */
bool reading_claim_is_outdated(const struct own_counts *own);

/* These two read /proc and post our claim, so one thread at a time may call them. */
void reading_take(const struct own_counts *own, struct reading *reading);
void reading_post_claim(const struct own_counts *own, const struct reading *reading);

#endif
