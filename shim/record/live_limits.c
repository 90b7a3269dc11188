#include "shim/record/internal.h"

/* What a process gets, after a change of its limit, before it counts as over that limit. */
#define SETTLING_NS (5 * SECOND_NS)

/* 0 until `spillway limit` has changed it. A change outlasts the run's folder. */
static _Atomic uint64_t changed_each_bytes, changed_job_bytes;

struct own_limits own_limits_parse(const char *text)
{
    const struct own_limits limits = {kernel_number(text), kernel_number_after(text, 1)};
    return (struct own_limits){limits.each_bytes < SMALLEST_LIMIT_BYTES ? 0 : limits.each_bytes,
                               limits.job_bytes < SMALLEST_LIMIT_BYTES ? 0 : limits.job_bytes};
}

struct own_limits own_limits(void)
{
    const uint64_t each_bytes = changed_each_bytes;
    const uint64_t job_bytes = changed_job_bytes;
    return (struct own_limits){each_bytes ? each_bytes : settings()->limit_bytes,
                               job_bytes ? job_bytes : settings()->job_limit_bytes};
}

struct own_limits own_limits_refresh(void)
{
    char text[48];
    if (run_notes_read(NOTE_OF_LIMITS, text, sizeof text)) {
        const struct own_limits changed = own_limits_parse(text);
        changed_each_bytes = changed.each_bytes;
        changed_job_bytes = changed.job_bytes;
    }
    return own_limits();
}

void live_limits_store(struct record_base *base, struct own_limits now)
{
    struct stored_limits *limits = &base->limits;
    if (now.each_bytes == limits->option_bytes && now.job_bytes == limits->job_bytes)
        return;
    limits->earlier_overshoot_bytes = overshoot_bytes(base);
    limits->earlier_bytes = tightest_limit(limits).bytes;
    limits->peak_since_bytes = 0;
    limits->changed_ns = store_now_ns();
    limits->option_bytes = now.each_bytes;
    limits->job_bytes = now.job_bytes;
}

void live_limits_note_rss(struct stored_limits *limits, uint64_t rss_bytes)
{
    const bool is_settling = store_now_ns() < limits->changed_ns + SETTLING_NS;
    if (limits->changed_ns != 0)
        limits->peak_since_bytes = max_u64(is_settling ? 0 : limits->peak_since_bytes, rss_bytes);
}
