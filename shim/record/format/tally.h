/* Totals by routine and shape, in a table of fixed size that never loses a call. */
#ifndef SPILLWAY_RECORD_FORMAT_TALLY_H
#define SPILLWAY_RECORD_FORMAT_TALLY_H

#include "planner/common/bytes.h"
#include "shim/record/format/layout.h"

enum { TALLY_WAYS = 4 };

static inline bool tally_is_for(const struct stored_tally *row, const struct call_shape *shape)
{
    return row->m == shape->m && row->n == shape->n && row->k == shape->k &&
           row->routine == shape->routine;
}

static inline struct stored_tally *tally_set(struct stored_totals *totals,
                                             const struct call_shape *shape)
{
    const uint64_t key = (shape->m << 40) ^ (shape->n << 24) ^ (shape->k << 8) ^ shape->routine;
    const uint64_t set = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 59;
    static_assert(RECORD_SHAPES == 32 * TALLY_WAYS, "five bits choose the set");
    return &totals->shapes[set * TALLY_WAYS];
}

/* When the table is crowded, the shapes with the fewest flops go to `other_shapes`. */
struct stored_tally *tally_search(struct stored_totals *totals, const struct call_shape *shape);

static inline struct stored_tally *tally_for(struct stored_totals *totals,
                                             const struct call_shape *shape)
{
    struct stored_tally *row = tally_set(totals, shape);
    return tally_is_for(row, shape) ? row : tally_search(totals, shape);
}

/* The time of all its calls: measured, or partly estimated from a sample. */
uint64_t tally_ns(const struct stored_tally *row);
bool tally_is_estimated(const struct stored_tally *row);

void tally_add(struct stored_tally *sum, const struct stored_tally *part);
void tally_add_widths(struct stored_tally *row, uint64_t narrowest, uint64_t widest);

/* `routines` is how many routines there are. */
void totals_add(struct stored_totals *sum, const struct stored_totals *part, uint32_t routines);
void totals_clear(struct stored_totals *totals, uint32_t routines);
struct stored_tally totals_of_routine(const struct stored_totals *totals, uint32_t routine);

#endif
