#include "shim/record/internal.h"

/* The libraries of an interpreter come to about this much, and are shared if anything is. */
#define LEAST_MEASURED_BYTES (32 * MIB)

/* Guarded by the store's lock. */
static struct {
    uint64_t private_bytes; /* as last measured */
    uint64_t own_bytes;     /* own_bytes() at that time */
    bool has_just_forked;
    uint64_t forks;
} known;

static uint64_t own_bytes(const struct stored_sample *sample)
{
    return sample->anonymous_bytes + sample_parts(sample).spill_bytes;
}

uint64_t shared_pages_estimate(const struct stored_sample *sample)
{
    if (known.has_just_forked) {
        known.private_bytes = 0;
        known.own_bytes = own_bytes(sample);
        known.has_just_forked = false;
    }
    return sub_u64(sample->rss_bytes,
                   sub_u64(known.private_bytes + own_bytes(sample), known.own_bytes));
}

void shared_pages_note_fork(void)
{
    known.has_just_forked = true;
    known.forks++;
    /* The last sample stands for this process until the next, and the child will come sooner. */
    struct record_base *base = store.base;
    if (base && base->sample_count > 0)
        base->samples_shared_bytes[base->sample_count - 1] =
            base->samples[base->sample_count - 1].rss_bytes;
}

static void measure(void)
{
    store_lock();
    const uint64_t forks = known.forks;
    const struct stored_sample sample = sample_latest(store.base);
    store_unlock();
    uint64_t rss_bytes = UNBOUNDED;
    uint64_t clean_bytes = 0;
    uint64_t dirty_bytes = 0;
    kernel_file_fields((struct kernel_file){"/proc/self", "/smaps_rollup"},
                       (const struct kernel_field[]){{"Rss", &rss_bytes},
                                                     {"Shared_Clean", &clean_bytes},
                                                     {"Shared_Dirty", &dirty_bytes},
                                                     {0}});
    store_lock();
    if (rss_bytes != UNBOUNDED && forks == known.forks) {
        known.private_bytes = sub_u64(sample.rss_bytes, clean_bytes + dirty_bytes);
        known.own_bytes = own_bytes(&sample);
    }
    store_unlock();
}

void shared_pages_measure_if_due(void)
{
    /* Another thread reads the file, so its cost shows only on the wall clock. */
    static struct pace pace = {.rest_per_work = 100, .work_clock = CLOCK_MONOTONIC};
    if (store.base->latest_parts.shared_bytes >= LEAST_MEASURED_BYTES)
        pace_run(&pace, measure);
}
