#include "shim/record/summary/internal.h"

/* A program may take this long to print its traceback and tidy up. */
#define DYING_NS (5 * SECOND_NS)
#define LEAST_GROWING_NS (SECOND_NS / 2)
#define LEAST_GROWTH_BYTES (16 * MIB)

enum { STEPS = 8, LEAST_GROWING_ALLOCATIONS = 4, MOST_CALLERS = 3 };

/* Programs also ask for more than they can have, and carry on. */
static bool ended_soon_after_refusal(const struct record_base *base)
{
    const uint64_t since_ns = sub_u64(base->latest.time_ns, base->refusal.time_ns);
    return base->refusal.count > 0 && since_ns <= max_u64(DYING_NS, base->latest.time_ns / 10);
}

static uint64_t used_bytes(const struct stored_sample *sample)
{
    return add_u64(sub_u64(sample->anonymous_bytes, sample->workspace_bytes),
                   sample->spilled_bytes);
}

static uint64_t most_used_until(const struct record_base *base, uint64_t time_ns)
{
    uint64_t most_bytes = 0;
    for (uint32_t i = 0; i < base->sample_count && base->samples[i].time_ns <= time_ns; i++)
        most_bytes = max_u64(most_bytes, used_bytes(&base->samples[i]));
    return most_bytes;
}

/* The rise in the last half of the run, if memory reached a new height in each eighth of that. */
static uint64_t steady_rise_bytes(const struct record_base *base)
{
    const uint64_t step_ns = base->latest.time_ns / STEPS;
    const uint64_t half_bytes = most_used_until(base, step_ns * (STEPS / 2));
    const uint64_t top_bytes = most_used_until(base, base->latest.time_ns);
    const uint64_t rise_bytes = top_bytes - half_bytes;
    const struct stored_sample end = sample_latest(base);
    if (base->latest.time_ns < LEAST_GROWING_NS || used_bytes(&end) < top_bytes - top_bytes / 10 ||
        rise_bytes < max_u64(LEAST_GROWTH_BYTES, top_bytes / 16))
        return 0;
    for (uint64_t step = STEPS / 2; step < STEPS; step++) {
        const uint64_t until_ns = step + 1 == STEPS ? base->latest.time_ns : step_ns * (step + 1);
        if (most_used_until(base, until_ns) - most_used_until(base, step_ns * step) <
            rise_bytes / 16)
            return 0;
    }
    return rise_bytes;
}

/* The largest of those that have been allocating for a while, and were still setting new peaks. */
static uint32_t growing_site(const struct contents *contents, uint64_t rise_bytes)
{
    const struct record_base *base = contents->base;
    const uint64_t end_ms = base->latest.time_ns / MILLISECOND_NS;
    uint32_t found = 0;
    uint64_t most_bytes = rise_bytes / 8;
    for (uint32_t number = 1; number < contents->site_count; number++) {
        const struct stored_site *site = &base->sites[number];
        const uint64_t bytes =
            sub_u64(add_u64(site->heap_bytes, site->spilled_bytes), site->untouched_bytes);
        if (site->allocations >= LEAST_GROWING_ALLOCATIONS &&
            site->risen_ms >= end_ms - end_ms / 4 &&
            site->risen_ms >= site->first_ms + end_ms / 4 && bytes > most_bytes) {
            found = number;
            most_bytes = bytes;
        }
    }
    return found;
}

static void add_refusal(struct text *text, const struct contents *contents)
{
    const struct stored_refusal *refusal = &contents->base->refusal;
    text_add(text, "An allocation of %s", SIZE(refusal->bytes));
    if (refusal->site != 0) {
        text_add(text, " at ");
        site_add(text, contents, refusal->site, 0);
    }
    if (refusal->refuser == REFUSER_DATA_LIMIT || refusal->refuser == REFUSER_ADDRESS_LIMIT)
        text_add(text, " was refused by ulimit -%c, which is %s.",
                 refusal->refuser == REFUSER_DATA_LIMIT ? 'd' : 'v', SIZE(refusal->limit_bytes));
    else if (refusal->refuser == REFUSER_DISK)
        text_add(text, " fitted neither in memory nor on disk.");
    else
        text_add(text, " was refused by the kernel.");
}

void diagnosis_add_thrashing(struct text *text, const struct contents *contents)
{
    const struct record_base *base = contents->base;
    const struct stored_thrashing *thrashing = &base->thrashing;
    text_add(text, "It has spent %s thrashing, or waiting for the disk to return its data",
             DURATION(sub_u64(thrashing->end_ns, thrashing->start_ns)));
    if (thrashing->routine != 0)
        text_add(text, ", in %s", base->routines[(thrashing->routine - 1) % RECORD_ROUTINES]);
    if (thrashing->routine == 0 && thrashing->site != 0) {
        text_add(text, ", in ");
        site_add(text, contents, thrashing->site, 0);
    }
    text_add(text, ". It read %s, of %s on disk.", SIZE(thrashing->read_bytes),
             SIZE(base->peak_spilled_bytes));
    if (thrashing->access == ACCESS_RANDOM)
        text_add(text, " Its access is random, so it waits for most pages one by one.");
    if (thrashing->access == ACCESS_SWEEP)
        text_add(text, " Its access is a sweep, so each pass reads what does not fit.");
    uint32_t largest = 0;
    for (uint32_t number = 1; number < contents->site_count; number++)
        largest =
            base->sites[number].peak_bytes > base->sites[largest].peak_bytes ? number : largest;
    if (largest != 0 && base->sites[largest].peak_bytes >= base->peak_spilled_bytes / 4) {
        text_add(text, " Its largest data is from ");
        site_add(text, contents, largest, 0);
        text_add(text, ".");
    }
}

static void add_growth_if_any(struct text *text, const struct contents *contents)
{
    const struct record_base *base = contents->base;
    const uint64_t rise_bytes = steady_rise_bytes(base);
    if (rise_bytes == 0)
        return;
    const uint32_t site = growing_site(contents, rise_bytes);
    /* A program that has finished may only have been filling its arrays. */
    if (site == 0 && (base->start.flags & RECORD_FINISHED))
        return;
    text_add(text, "Memory was still rising, by %s a minute",
             SIZE(mul_u64(rise_bytes / (base->latest.time_ns / MILLISECOND_NS / 2), 60000)));
    if (site != 0) {
        text_add(text, ", most of all at ");
        site_add(text, contents, site, MOST_CALLERS);
    }
    text_add(text, ".");
}

void diagnose(struct diagnosis *diagnosis, const struct contents *contents, bool may_have_failed)
{
    if (may_have_failed && ended_soon_after_refusal(contents->base))
        add_refusal(&diagnosis->evidence[TROUBLE_REFUSED], contents);
    if (contents->base->thrashing.end_ns > 0)
        diagnosis_add_thrashing(&diagnosis->evidence[TROUBLE_THRASHING], contents);
    else /* a job that thrashes grows slowly, for as long as it runs */
        add_growth_if_any(&diagnosis->evidence[TROUBLE_GROWING], contents);
    diagnose_excess(diagnosis, contents->base);
}
