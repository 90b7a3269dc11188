#include "shim/record/format/format.h"

#include <string.h>

/* A driver that is only counted has no flops. */
#define WORK_OF(row) ((row)->flops ? (row)->flops : (row)->operand_bytes)

struct stored_tally *tally_search(struct stored_totals *totals, const struct call_shape *shape)
{
    struct stored_tally *set = tally_set(totals, shape);
    struct stored_tally *least = set;
    for (struct stored_tally *row = set; row < set + TALLY_WAYS; row++) {
        if (tally_is_for(row, shape))
            return row;
        if (least->calls > 0 && (row->calls == 0 || WORK_OF(row) < WORK_OF(least)))
            least = row;
    }
    if (least->calls > 0) {
        if (WORK_OF(least) >= WORK_OF(shape))
            return &totals->other_shapes[shape->routine % RECORD_ROUTINES];
        tally_add(&totals->other_shapes[least->routine % RECORD_ROUTINES], least);
    }
    *least = (struct stored_tally){
        .routine = shape->routine, .m = shape->m, .n = shape->n, .k = shape->k};
    return least;
}

uint64_t tally_ns(const struct stored_tally *row)
{
    if (row->sampled_calls == 0)
        return row->settled_ns;
    const uint64_t mean_ns = divide_up(row->sampled_ns, row->sampled_calls);
    return add_u64(row->settled_ns, mul_u64(mean_ns, sub_u64(row->calls, row->settled_calls)));
}

bool tally_is_estimated(const struct stored_tally *row)
{
    return row->estimated || row->sampled_calls > 0;
}

void tally_add_widths(struct stored_tally *row, uint64_t narrowest, uint64_t widest)
{
    row->widest_columns = (uint32_t)min_u64(max_u64(row->widest_columns, widest), UINT32_MAX);
    if (narrowest > 0 && (row->narrowest_columns == 0 || narrowest < row->narrowest_columns))
        row->narrowest_columns = (uint32_t)min_u64(narrowest, UINT32_MAX);
}

void tally_add(struct stored_tally *sum, const struct stored_tally *part)
{
    sum->calls = add_u64(sum->calls, part->calls);
    sum->flops = add_u64(sum->flops, part->flops);
    sum->operand_bytes = add_u64(sum->operand_bytes, part->operand_bytes);
    sum->settled_calls = add_u64(sum->settled_calls, part->calls);
    sum->settled_ns = add_u64(sum->settled_ns, tally_ns(part));
    sum->estimated |= tally_is_estimated(part);
    sum->blocked_calls = add_u64(sum->blocked_calls, part->blocked_calls);
    sum->blocks = add_u64(sum->blocks, part->blocks);
    sum->read_bytes = add_u64(sum->read_bytes, part->read_bytes);
    sum->written_bytes = add_u64(sum->written_bytes, part->written_bytes);
    sum->constraints |= part->constraints;
    tally_add_widths(sum, part->narrowest_columns, part->widest_columns);
}

void totals_add(struct stored_totals *sum, const struct stored_totals *part, uint32_t routines)
{
    for (size_t i = 0; i < RECORD_SHAPES; i++) {
        const struct stored_tally row = part->shapes[i];
        const struct call_shape shape = {row.routine, row.m, row.n, row.k, row.flops, 0};
        if (row.calls > 0)
            tally_add(tally_for(sum, &shape), &row);
    }
    for (uint32_t routine = 0; routine < routines; routine++) {
        tally_add(&sum->other_shapes[routine], &part->other_shapes[routine]);
        uint64_t *outcomes = sum->outcomes[routine];
        for (size_t i = 0; i < RECORD_OUTCOMES; i++)
            outcomes[i] = add_u64(outcomes[i], part->outcomes[routine][i]);
    }
}

void totals_clear(struct stored_totals *totals, uint32_t routines)
{
    memset(totals->shapes, 0, sizeof totals->shapes);
    memset(totals->other_shapes, 0, routines * sizeof *totals->other_shapes);
    memset(totals->outcomes, 0, routines * sizeof *totals->outcomes);
}

struct stored_tally totals_of_routine(const struct stored_totals *totals, uint32_t routine)
{
    struct stored_tally sum = {.routine = (uint16_t)routine};
    tally_add(&sum, &totals->other_shapes[routine]);
    for (size_t i = 0; i < RECORD_SHAPES; i++) {
        if (totals->shapes[i].routine == routine)
            tally_add(&sum, &totals->shapes[i]);
    }
    return sum;
}
