/* What every small call does to the record. It is inline because nanoseconds count here. */
#ifndef SPILLWAY_RECORD_CALLS_H
#define SPILLWAY_RECORD_CALLS_H

#include "shim/record/rings.h"
#include "shim/record/store.h"
#include "shim/record/tally.h"

#include <stdatomic.h>

enum {
    /* The first calls of a shape pay for cold caches, so they don't stand for the others. */
    FIRST_CALLS = 4,
    SAMPLE_PERIOD = 64,
    /* From here on, reading the clock is under 1% of a call. */
    ALWAYS_TIMED_FLOPS = 1 << 20,
    /* Only in a call's mark, never in its entry. */
    MARK_SAMPLED = 1
};

void call_start_clock(struct call_mark *mark, bool is_sample);

static inline __attribute__((always_inline)) void
call_open(struct stored_ring *ring, struct stored_tally *tally, struct call_mark *mark,
          const struct call_shape *shape, bool small)
{
    const uint64_t sequence = ring->head;
    const uint64_t earlier_calls = tally->calls++;
    struct stored_entry *entry = &ring->entries[sequence % RECORD_ENTRIES];
    STORE_PUBLISH(entry->state, ENTRY_EMPTY);
    STORE_PUBLISH(ring->head, sequence + 1);
    atomic_signal_fence(memory_order_seq_cst);
    entry->m = shape->m;
    entry->n = shape->n;
    entry->k = shape->k;
    entry->flops = shape->flops;
    entry->operand_bytes = shape->operand_bytes;
    entry->start_ns = ring->last_timed_ns;
    entry->duration_ns = 0;
    entry->blocks = 1;
    entry->routine = (uint8_t)shape->routine;
    entry->outcome = OUTCOME_SMALL;
    entry->flags = 0;
    STORE_PUBLISH(entry->state, ENTRY_RUNNING);
    *mark = (struct call_mark){ring, entry, 0, tally, sequence};

    const bool must_time = !small || shape->flops >= ALWAYS_TIMED_FLOPS ||
                           earlier_calls < FIRST_CALLS || store.logs_calls;
    if (must_time || earlier_calls % SAMPLE_PERIOD == FIRST_CALLS)
        call_start_clock(mark, !must_time);
}

static inline bool ring_is_ready(const struct stored_ring *ring)
{
    return ring && ring->epoch == __atomic_load_n(&store.base->start.epoch, __ATOMIC_RELAXED);
}

/* Not so in a child that was forked during the call, or once later calls have taken its entry. */
static inline bool call_is_current(const struct call_mark *mark)
{
    const struct stored_ring *ring = mark->ring;
    return ring && ring == own_ring && ring->head - 1 - mark->sequence < RECORD_ENTRIES;
}

static inline void call_close(const struct call_mark *mark)
{
    struct stored_entry *entry = mark->entry;
    struct stored_tally *tally = mark->tally;
    tally->flops += entry->flops;
    tally->operand_bytes += entry->operand_bytes;
    STORE_PUBLISH(entry->state, ENTRY_DONE);
}

/* These two do the same as record_call_begin() and record_call_end(), for OUTCOME_SMALL. */
static inline void record_small_begin(struct call_mark *mark, const struct call_shape *shape)
{
    struct stored_ring *ring = own_ring;
    if (__builtin_expect(ring_is_ready(ring), true)) {
        struct stored_tally *tally = tally_set(&ring->totals, shape);
        if (__builtin_expect(tally_is_for(tally, shape), true)) {
            call_open(ring, tally, mark, shape, true);
            return;
        }
    }
    mark->ring = NULL;
    if (store.base)
        record_call_begin(mark, shape, true);
}

static inline void record_small_end(struct call_mark *mark)
{
    if (!call_is_current(mark))
        return;
    if (mark->start_ns == 0)
        call_close(mark);
    else
        record_call_end(mark, OUTCOME_SMALL, NULL);
}

#endif
