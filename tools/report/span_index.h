/* Finds which of many ranges of addresses has an address. They may overlap. */
#ifndef SPILLWAY_REPORT_SPAN_INDEX_H
#define SPILLWAY_REPORT_SPAN_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct indexed_span {
    uint64_t start, end;
    uint64_t item; /* the caller's. Of two spans with one start, the lower item is found */
};

/* Starts as all zeroes. */
struct span_index {
    struct indexed_span *spans;
    size_t count, capacity;
    unsigned searches;
    uint64_t *reach; /* once the spans are sorted, the highest end so far at each */
};

/* Only before the first search. */
void span_index_add(struct span_index *index, struct indexed_span span);

/* The span that starts nearest below the address, of those that have it; or NULL. */
const struct indexed_span *span_index_find(struct span_index *index, uint64_t address);

#endif
