#include "tools/report/internal.h"

#include <stdlib.h>

/* Sorting costs about as much as this many passes, and a summary often asks for fewer. */
enum { SEARCHES_BEFORE_SORTING = 64 };

void span_index_add(struct span_index *index, struct indexed_span span)
{
    if (index->count == index->capacity) {
        index->capacity = max_u64(2 * index->capacity, 64);
        index->spans = must_grow(index->spans, index->capacity, sizeof span);
    }
    index->spans[index->count++] = span;
}

/* Of the spans that have an address, the last in this order is found. */
static int by_start(const void *left, const void *right)
{
    const struct indexed_span *a = left;
    const struct indexed_span *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->item < b->item) - (a->item > b->item);
}

static const struct indexed_span *find_in_one_pass(const struct span_index *index, uint64_t address)
{
    const struct indexed_span *found = NULL;
    for (size_t i = 0; i < index->count; i++) {
        const struct indexed_span *span = &index->spans[i];
        if (address - span->start < span->end - span->start &&
            (!found || by_start(span, found) > 0))
            found = span;
    }
    return found;
}

static void sort(struct span_index *index)
{
    qsort(index->spans, index->count, sizeof *index->spans, by_start);
    index->reach = must_allocate(index->count, sizeof *index->reach);
    for (size_t i = 0; i < index->count; i++)
        index->reach[i] = max_u64(index->spans[i].end, i > 0 ? index->reach[i - 1] : 0);
}

const struct indexed_span *span_index_find(struct span_index *index, uint64_t address)
{
    if (index->count == 0 || index->searches++ < SEARCHES_BEFORE_SORTING)
        return find_in_one_pass(index, address);
    if (!index->reach)
        sort(index);
    size_t above = 0;
    for (size_t high = index->count; above < high;) {
        const size_t middle = (above + high) / 2;
        if (index->spans[middle].start <= address)
            above = middle + 1;
        else
            high = middle;
    }
    while (above-- > 0 && index->reach[above] > address)
        if (index->spans[above].end > address)
            return &index->spans[above];
    return NULL;
}
