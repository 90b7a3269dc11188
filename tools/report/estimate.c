/*
 * The measured time, less what the model says spilling cost under the run's own limit, plus what
 * it would cost under the other.
 */
#include "tools/report/internal.h"

#include "tools/plan/plan.h"

#include <math.h>

/* Far above any real matrix, and it keeps a damaged record from holding up the model. */
#define LARGEST_DIMENSION (UINT64_C(1) << 26)

/* Generous figures for a program that starts, faults its arrays in, and fills them. */
#define START_UP_NS (300 * MILLISECOND_NS)
enum { NS_PER_NEW_BYTE = 2, FEW_PASSES = 4 };

struct model {
    const struct record *record;
    uint64_t fixed_bytes;
    struct machine machine;
    bool can_swap;
};

/* Arrays beyond the heap's room are written out once, and read back once. */
static double cost_in_own_loops(const struct model *model, uint64_t limit_bytes)
{
    const uint64_t beyond_bytes =
        sub_u64(add_u64(model->record->base->peak_tracked_bytes, model->fixed_bytes), limit_bytes);
    return machine_transfer_seconds(&model->machine, (struct traffic){beyond_bytes, beyond_bytes});
}

static double cost_in_calls(const struct model *model, const struct stored_tally *shape,
                            uint64_t limit_bytes)
{
    const struct record_base *base = model->record->base;
    /* A record has no flags. Only a triangle that is applied from the right has k = n and not m. */
    const struct call_description call = {
        .entry = catalogue_find(base->routines[shape->routine]),
        .sizes = {shape->m, max_u64(shape->n, 1), max_u64(shape->k, 1)},
        .side = shape->k == shape->m ? 'L' : 'R'};
    if (!call.entry || shape->calls == 0 || shape->flops == 0 || shape->m == 0 ||
        max_u64(shape->m, max_u64(shape->n, shape->k)) > LARGEST_DIMENSION)
        return 0;
    const uint32_t threads = (uint32_t)min_u64(max_u64(base->blas[0].identity.threads, 1), 1024);
    struct conditions conditions = conditions_under(limit_bytes, model->fixed_bytes, threads);
    conditions.speeds = model->machine;
    conditions.can_swap = model->can_swap;
    struct forecast forecast;
    if (forecast_call(&call, &conditions, &forecast) != FORECAST_MADE)
        return 0;
    const double seconds = (double)tally_ns(shape) / 1e9 / (double)shape->calls;
    return (predict_seconds(&model->machine, &forecast.disk, seconds) - seconds) *
           (double)shape->calls;
}

static double cost_of_spilling(const struct model *model, uint64_t limit_bytes)
{
    double seconds = cost_in_own_loops(model, limit_bytes);
    for (size_t i = 0; i < RECORD_SHAPES; i++)
        seconds += cost_in_calls(model, &model->record->contents.totals.shapes[i], limit_bytes);
    return seconds;
}

bool estimate_applies(const struct record *record)
{
    const struct record_base *base = record->base;
    const struct contents *contents = &record->contents;
    uint64_t modelled_ns = 0;
    uint64_t swept_bytes = 0;
    for (uint32_t routine = 0; routine < contents->routine_count; routine++) {
        const struct stored_tally tally = contents_routine(contents, routine);
        if (catalogue_find(base->routines[routine]) && tally.flops / 2 > tally.operand_bytes)
            modelled_ns = add_u64(modelled_ns, tally_ns(&tally));
        else
            swept_bytes = add_u64(swept_bytes, tally.operand_bytes);
    }
    const uint64_t one_pass_ns =
        add_u64(START_UP_NS, mul_u64(base->peak_tracked_bytes, NS_PER_NEW_BYTE));
    return base->thrashing.end_ns == 0 && swept_bytes / FEW_PASSES <= base->peak_tracked_bytes &&
           sub_u64(base->latest.time_ns, modelled_ns) <= max_u64(modelled_ns, one_pass_ns);
}

struct run_estimate estimate_run(const struct record *record, uint64_t limit_bytes,
                                 uint64_t fixed_bytes, uint64_t disk_bytes_per_second)
{
    const struct record_base *base = record->base;
    const double rate = disk_bytes_per_second == UNBOUNDED ? 0 : (double)disk_bytes_per_second;
    const struct machine given = {.read_bytes_per_second = rate, .write_bytes_per_second = rate};
    const struct model model = {record, fixed_bytes, machine_override(machine_default(), given),
                                base_can_swap(base, limit_bytes)};
    const double measured = (double)base->latest.time_ns / 1e9;
    const double paid =
        base->peak_spilled_bytes > 0 ? cost_of_spilling(&model, base_limit_bytes(base)) : 0;
    /* A disk that was much faster than the model's must not explain the whole run away. */
    const double share_paid = paid > measured / 2 ? measured / 2 / paid : 1;
    const double seconds = measured + share_paid * (cost_of_spilling(&model, limit_bytes) - paid);
    return (struct run_estimate){(uint64_t)fmin(fmax(seconds, 0) * 1e9, 1e19),
                                 (uint64_t)model.machine.read_bytes_per_second};
}
