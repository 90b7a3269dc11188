/* Spilled memory as the budget sees it: what one allocation has, and how much there is in all. */
#ifndef SPILLWAY_BUDGET_SPILLED_H
#define SPILLWAY_BUDGET_SPILLED_H

#include <stdbool.h>
#include <stdint.h>

/* A piece of a spill file's mapping. */
struct region {
    char *start; /* a multiple of the page size */
    uint64_t bytes;
    uint32_t pool; /* its number */
    bool zeroed;
    bool is_overlaid; /* on a block of the heap, of which it has the whole pages */
};

/* The bytes of all live regions, and of freed ones that are kept for reuse. Takes no lock. */
uint64_t spilled_total_bytes(void);

void spilled_total_add(uint64_t bytes);
void spilled_total_subtract(uint64_t bytes);

#endif
