/* Records BLAS calls, beyond the inline path in record.h. */
#include "shim/record/internal.h"

#include "shim/record/summary/summary.h"

#include <inttypes.h>

static void start_clock(struct call_mark *mark, bool is_sample)
{
    struct stored_ring *ring = mark->ring;
    struct stored_entry *entry = mark->entry;
    ring->progress_ppm = 0;
    entry->flags = ENTRY_TIMED;
    ring->last_timed_ns = entry->start_ns = store_now_ns();
    mark->start_ns = (entry->start_ns + 1) << 1 | (is_sample ? MARK_SAMPLED : 0);
}

void record_call_begin(struct call_mark *mark, const struct call_shape *shape, bool small)
{
    mark->ring = NULL;
    if (!store_is_open())
        return;
    struct stored_ring *ring = own_ring;
    if (!ring_is_ready(ring))
        ring = ring_prepare();
    if (!ring) {
        __atomic_fetch_add(&store.base->ringless_calls[shape->routine % RECORD_ROUTINES], 1,
                           __ATOMIC_RELAXED);
        return;
    }
    struct stored_tally *tally = tally_for(&ring->totals, shape);
    const bool timed = !small || must_be_timed(tally, shape);
    const bool sampled = !timed && sample_is_due(tally);
    call_open(ring, tally, mark, shape);
    if (timed || sampled)
        start_clock(mark, sampled);
}

void record_call_progress(struct call_mark *mark, double fraction_done)
{
    struct stored_ring *ring = mark->ring;
    if (call_is_current(mark) && fraction_done >= 0 && fraction_done <= 1)
        ring->progress_ppm = (uint32_t)(fraction_done * 1e6);
}

static void stop_clock(const struct call_mark *mark)
{
    struct stored_ring *ring = mark->ring;
    struct stored_entry *entry = mark->entry;
    struct stored_tally *tally = mark->tally;
    ring->last_timed_ns = store_now_ns();
    entry->duration_ns = sub_u64(ring->last_timed_ns, entry->start_ns);
    if (mark->start_ns & MARK_SAMPLED) {
        tally->sampled_calls++;
        tally->sampled_ns += entry->duration_ns;
    } else {
        tally->settled_calls++;
        tally->settled_ns += entry->duration_ns;
    }
}

static struct stored_detail stored_form(const struct call_mark *mark,
                                        const struct call_detail *detail)
{
    const struct width_plan *plan = &detail->plan;
    struct stored_detail stored = {
        .sequence = mark->sequence,
        .routine = ((const struct stored_entry *)mark->entry)->routine,
        .guard = (uint8_t)plan->budget.inputs.guard.kind,
        .guard_bytes = plan->budget.inputs.guard.size_bytes,
        .source = (uint8_t)plan->budget.source,
        .constraint = (uint8_t)plan->budget.constraint,
        .limited_by = (uint8_t)plan->limited_by,
    };
#define COPY(name, where) stored.name = detail->where name;
    DETAIL_NUMBERS(COPY)
#undef COPY
    return stored;
}

static void keep_detail(const struct call_mark *mark, enum outcome outcome,
                        const struct call_detail *detail)
{
    struct stored_ring *ring = mark->ring;
    struct stored_entry *entry = mark->entry;
    struct stored_tally *tally = mark->tally;
    const struct stored_detail stored = stored_form(mark, detail);
    ring->details[ring->detail_head % RECORD_DETAILS] = stored;
    STORE_PUBLISH(ring->detail_head, ring->detail_head + 1);
    entry->flags |= ENTRY_PLANNED;
    tally->read_bytes += detail->read_bytes;
    tally->written_bytes += detail->written_bytes;
    if (outcome != OUTCOME_BLOCKED)
        return;
    entry->blocks = (uint32_t)min_u64(detail->blocks, UINT32_MAX);
    tally->blocks += detail->blocks;
    tally->constraints |= (uint16_t)(1U << detail->plan.limited_by);
    tally_add_widths(tally, detail->narrowest_columns, detail->widest_columns);
    if (stored.policy_shortfall_bytes > 0) {
        store_lock();
        if (stored.policy_shortfall_bytes > store.base->worst_shortfall.policy_shortfall_bytes)
            store.base->worst_shortfall = stored;
        store_unlock();
    }
}

static void log_call(const struct stored_entry *entry, const struct call_detail *detail)
{
    struct text text = {.length = 0};
    text_add(&text, "%s %s in %s: %s", store.base->routines[entry->routine % RECORD_ROUTINES],
             SHAPE(entry), DURATION(entry->duration_ns), outcome_words(entry->outcome));
    if (detail && entry->outcome == OUTCOME_BLOCKED)
        text_add(&text,
                 ", %" PRIu64 " blocks of up to %" PRIu64 " columns (set by %s), read %s, wrote %s",
                 detail->blocks, detail->widest_columns, constraint_words(detail->plan.limited_by),
                 SIZE(detail->read_bytes), SIZE(detail->written_bytes));
    message("%s", text.bytes);
}

void record_call_end(struct call_mark *mark, enum outcome outcome, const struct call_detail *detail)
{
    if (!call_is_current(mark))
        return;
    struct stored_ring *ring = mark->ring;
    struct stored_entry *entry = mark->entry;
    struct stored_tally *tally = mark->tally;
    if (mark->start_ns != 0)
        stop_clock(mark);
    if (detail)
        keep_detail(mark, outcome, detail);
    entry->outcome = (uint8_t)outcome;
    tally->blocked_calls += outcome == OUTCOME_BLOCKED;
    if (outcome != OUTCOME_SMALL)
        ring->totals.outcomes[entry->routine % RECORD_ROUTINES][outcome % RECORD_OUTCOMES]++;
    call_close(mark);
    if (store.logs_calls)
        log_call(entry, detail);
}
