/* What every small call does to the record. It is inline because nanoseconds count here. */
#ifndef SPILLWAY_RECORD_CALLS_H
#define SPILLWAY_RECORD_CALLS_H

#include "planner/common/likely.h"
#include "shim/record/format/tally.h"
#include "shim/record/record.h"
#include "shim/record/rings.h"
#include "shim/record/store.h"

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

/* This, like sample_is_due(), is asked before the call is counted. */
static inline bool must_be_timed(const struct stored_tally *tally, const struct call_shape *shape)
{
    return shape->flops >= ALWAYS_TIMED_FLOPS || tally->calls < FIRST_CALLS || store.logs_calls;
}

static inline bool sample_is_due(const struct stored_tally *tally)
{
    return tally->calls % SAMPLE_PERIOD == FIRST_CALLS;
}

/* Begins an entry that is not timed. */
static inline void call_open(struct stored_ring *ring, struct stored_tally *tally,
                             struct call_mark *mark, const struct call_shape *shape)
{
    const uint64_t sequence = ring->head;
    tally->calls++;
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
    /* By its turn an entry has left the cache, and the BLAS's first lock would wait for it. */
    __builtin_prefetch(&ring->entries[(sequence + 2) % RECORD_ENTRIES], 1);
    *mark = (struct call_mark){ring, entry, 0, tally, sequence};
}

static inline bool ring_is_ready(const struct stored_ring *ring)
{
    return ring && *store.is_ours &&
           ring->epoch == __atomic_load_n(&store.base->start.epoch, __ATOMIC_RELAXED);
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

/*
 * With record_untimed_end(), does what record_call_begin() and record_call_end() do for
 * OUTCOME_SMALL. False if the call needs those, since it has to be timed or the ring is not ready.
 */
static inline bool record_untimed_begin(struct call_mark *mark, struct call_shape shape)
{
    struct stored_ring *ring = own_ring;
    *mark = (struct call_mark){0};
    if (UNLIKELY(!ring_is_ready(ring)))
        return !store_is_open();
    struct stored_tally *tally = tally_set(&ring->totals, &shape);
    if (UNLIKELY(!tally_is_for(tally, &shape))) {
        const struct call_shape copy = shape; /* so that the shape itself can stay in registers */
        tally = tally_search(&ring->totals, &copy);
    }
    if (UNLIKELY(must_be_timed(tally, &shape) || sample_is_due(tally)))
        return false;
    call_open(ring, tally, mark, &shape);
    return true;
}

static inline void record_untimed_end(const struct call_mark *mark)
{
    if (!UNLIKELY(!call_is_current(mark)))
        call_close(mark);
}

#endif
