#include "shim/record/summary/internal.h"

#include "planner/placement/placement.h"

#include <string.h>

#define LIMIT_STEP_BYTES (16 * MIB)
#define EXACT(bytes) (size_exact_text(bytes).text)

void advice_say(struct advice *advice, enum topic topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_append(advice->sentences[topic], sizeof *advice->sentences, 0, format, arguments);
    va_end(arguments);
}

/* ulimit -d counts swapped memory too. A run with guard=off is advised to do without that. */
bool base_can_swap(const struct record_base *base, uint64_t limit_bytes)
{
    const enum pause_obstacle obstacle = base_pause_obstacle(base);
    return base->limits.data_bytes > limit_bytes && !base_has_pause_off(base) &&
           (obstacle == OBSTACLE_NONE ||
            (obstacle == OBSTACLE_OPTION && base->process.guard == GUARD_OFF));
}

/*
 * The least limit, rounded up, under which a job like this one keeps that much in memory. A rank
 * may well have a device or a peer in the way of a pause, unless it has been swapped.
 */
static uint64_t base_limit_to_fit(const struct record_base *base, uint64_t need_bytes)
{
    const struct stored_process *process = &base->process;
    const struct guard guard =
        process->guard == GUARD_OFF
            ? (struct guard){GUARD_BALANCED, 0}
            : (struct guard){(enum guard_kind)process->guard, process->guard_bytes};
    const bool swaps = base_can_swap(base, need_bytes) &&
                       (process->rank < 0 || base->gauges[GAUGE_PEAK_SWAPPED_BYTES] > 0);
    return round_up(
        (swaps ? placement_limit_to_fit_with_swap : placement_limit_to_fit)(guard, need_bytes),
        LIMIT_STEP_BYTES);
}

/* `bytes` are for this process, and `job_bytes` for the job in which it would have them. */
static void add_limits(struct text *text, const struct record_base *base, uint64_t bytes,
                       uint64_t job_bytes)
{
    const struct stored_limits *limits = &base->limits;
    job_bytes = round_up(job_bytes, LIMIT_STEP_BYTES);
    const bool names_job = limits->job_bytes != UNBOUNDED &&
                           (limits->job_bytes < job_bytes || limits->option_bytes == UNBOUNDED);
    if (!names_job || limits->option_bytes < bytes)
        text_add(text, "--limit %s%s", EXACT(bytes), names_job ? " " : "");
    if (names_job) {
        text_add(text, "--job-limit %s", EXACT(job_bytes));
        bytes = job_bytes;
    }
    if (names_job && !base_stands_for_job(base))
        text_add(text, ", plus what the job's other processes need,");
    else if (limits->cgroup_bytes < bytes)
        text_add(text, ", in a cgroup or batch job of at least that size,");
    else if (limits->system_bytes < bytes)
        text_add(text, ", on a machine with that much memory,");
    else if (limits->data_bytes < bytes)
        text_add(text, ", with ulimit -d unlimited,");
}

void advice_add_limit(struct text *text, const struct record_base *base, uint64_t bytes)
{
    add_limits(text, base, bytes, base_job_limit_for(base, bytes));
}

static void advise_on_refusal(struct advice *advice, const struct record_base *base)
{
    const struct stored_refusal *refusal = &base->refusal;
    if (refusal->refuser == REFUSER_DATA_LIMIT || refusal->refuser == REFUSER_ADDRESS_LIMIT)
        advice_say(
            advice, TOPIC_CAUSE,
            "Run it with ulimit -%c unlimited, and use --limit %s in its place%s. Memory over "
            "that limit goes to disk, and is not refused.",
            refusal->refuser == REFUSER_DATA_LIMIT ? 'd' : 'v',
            EXACT(max_u64(round_down(refusal->limit_bytes, MIB), LIMIT_STEP_BYTES)),
            base->process.guard == GUARD_OFF ? ", without guard=off" : "");
    else if (refusal->refuser == REFUSER_DISK)
        advice_say(
            advice, TOPIC_CAUSE,
            "If that size is intended, give --dirs a local disk with over %s free, and set no "
            "--spill-limit below that.",
            SIZE(add_u64(add_u64(refusal->bytes, refusal->bytes / 8), base->peak_spilled_bytes)));
    else
        advice_say(advice, TOPIC_CAUSE, "If that size is intended, %s.",
                   base->process.guard == GUARD_OFF ? "run it without guard=off"
                                                    : "it needs a machine with that much memory");
}

static uint64_t good_limit_bytes(const struct limit_curve *curve)
{
    const uint64_t bytes = limit_curve_good_bytes(curve);
    return bytes == curve->least_limit_bytes ? bytes : round_up(bytes, LIMIT_STEP_BYTES);
}

static void add_good_limit(struct text *text, const struct record_base *base,
                           const struct limit_curve *curve)
{
    const uint64_t bytes = good_limit_bytes(curve);
    add_limits(text, base, bytes, limit_curve_job_bytes(curve, base, bytes));
}

static void say_good_limit(struct advice *advice, const struct record_base *base)
{
    const struct limit_curve *curve = &advice->curve;
    const uint64_t now_ns = limit_curve_at(curve, curve->least_limit_bytes).elapsed_ns;
    const struct short_text times =
        decimal_text((double)now_ns / (double)max_u64(curve->in_memory_ns, MILLISECOND_NS), 1);
    struct text limit = {.length = 0};
    add_good_limit(&limit, base, curve);
    if (advice->good_limit_bytes == curve->least_limit_bytes && !curve->is_bound)
        advice_say(advice, TOPIC_GOOD_LIMIT, "It ran well, in about %s times its time in memory.",
                   times.text);
    else if (advice->good_limit_bytes > curve->least_limit_bytes && curve->is_bound)
        advice_say(advice, TOPIC_GOOD_LIMIT,
                   "To run well it needs at least %s by the part that was seen, which took about "
                   "%s times its time in memory.",
                   limit.bytes, times.text);
    else if (advice->good_limit_bytes > curve->least_limit_bytes)
        advice_say(advice, TOPIC_GOOD_LIMIT,
                   "It took about %s times its time in memory. %s is the least that runs well, in "
                   "about %s.",
                   times.text, limit.bytes,
                   DURATION(limit_curve_at(curve, advice->good_limit_bytes).elapsed_ns));
}

static void say_need(struct advice *advice, const struct record_base *base)
{
    struct text limit = {.length = 0};
    advice_add_limit(&limit, base, advice->limit_to_fit_bytes);
    advice_say(advice, TOPIC_NEED, "In memory it needs %s%s, which %s holds without spilling.",
               base_need_is_bound(base) ? "at most " : "", SIZE(advice->need_bytes), limit.bytes);
}

static void advise_on_spilling(struct advice *advice, const struct record_base *base,
                               bool is_own_limit)
{
    const uint64_t room_bytes = room_under(advice->limit_bytes);
    const struct account peak = account_at(base, AT_PEAK);
    const bool must_swap = advice->fixed_bytes >= room_bytes;
    if (must_swap && (!base_can_swap(base, advice->limit_bytes) ||
                      add_u64(peak.code_bytes, peak.shared_memory_bytes) >= room_bytes)) {
        advice_say(advice, TOPIC_CANNOT_SPILL,
                   "Spilling can't bring it under %s: %s is in small allocations, plain mmap and "
                   "code. A lower --threshold reaches allocations that are not tiny.",
                   SIZE(advice->limit_bytes), SIZE(advice->fixed_bytes));
        return;
    }
    const bool has_spilled_here = is_own_limit && base->peak_spilled_bytes > 0;
    /* Allocations spill whole, and which ones do depends on their order. */
    advice->disk_bytes =
        has_spilled_here ? base->peak_spilled_bytes
                         : add_u64(base->peak_tracked_bytes,
                                   must_swap ? sub_u64(advice->fixed_bytes, peak.code_bytes) : 0);
    if (!is_own_limit || !diagnosis_has(&advice->diagnosis, TROUBLE_THRASHING))
        advice_say(advice, TOPIC_LIMIT, "Under %s, that takes %s%s of local disk (--dirs)%s.",
                   SIZE(advice->limit_bytes), has_spilled_here ? "" : "up to ",
                   SIZE(advice->disk_bytes),
                   base->process.guard == GUARD_OFF ? ", without guard=off" : "");
}

static void advise_on_limit(struct advice *advice, const struct record_base *base,
                            bool is_own_limit)
{
    if (diagnosis_has(&advice->diagnosis, TROUBLE_GROWING))
        advise_on_leak(advice, base);
    if (advice->has_curve)
        say_good_limit(advice, base);
    say_need(advice, base);
    advice->must_spill = advice->limit_bytes < advice->limit_to_fit_bytes ||
                         (is_own_limit && base->peak_spilled_bytes > 0);
    if (advice->must_spill)
        advise_on_spilling(advice, base, is_own_limit);
    advise_on_excess(advice, base, is_own_limit);
    if (base->limits.address_bytes < advice->limit_to_fit_bytes)
        advice_say(advice, TOPIC_ADDRESS_LIMIT,
                   "ulimit -v counts spilled memory too, so raise it.");
}

uint64_t base_limit_bytes(const struct record_base *base)
{
    return min_u64(tightest_limit(&base->limits).bytes, base->limits.data_bytes);
}

void advise(struct advice *advice, const struct contents *contents, bool may_have_failed,
            uint64_t other_limit_bytes)
{
    const struct record_base *base = contents->base;
    const bool is_own_limit = other_limit_bytes == UNBOUNDED;
    memset(advice, 0, sizeof *advice);
    diagnose(&advice->diagnosis, contents, may_have_failed);
    advice->need_bytes = base_need_bytes(base);
    advice->fixed_bytes = sub_u64(advice->need_bytes, account_at(base, AT_PEAK).large_bytes);
    advice->limit_to_fit_bytes = base_limit_to_fit(base, advice->need_bytes);
    advice->has_curve = limit_curve_of(&advice->curve, base, advice->limit_to_fit_bytes);
    advice->good_limit_bytes = advice->has_curve ? good_limit_bytes(&advice->curve) : UNBOUNDED;
    advice->limit_bytes = is_own_limit ? base_limit_bytes(base) : other_limit_bytes;
    if (base_pause_obstacle(base) == OBSTACLE_SANDBOX) /* its figures end early */
        return;
    if (diagnosis_has(&advice->diagnosis, TROUBLE_REFUSED))
        advise_on_refusal(advice, base);
    else
        advise_on_limit(advice, base, is_own_limit);
}

void advice_warn_of_thrashing(struct text *text, const struct record_base *base)
{
    static struct contents contents; /* one thread at a time warns */
    contents.base = base;
    contents.site_count = base->site_count;
    text_add(text, "this job is running at the disk's speed. ");
    diagnosis_add_thrashing(text, &contents);
    struct limit_curve curve;
    const uint64_t fitting_bytes = base_limit_to_fit(base, base_need_bytes(base));
    text_add(text, " Fix: ");
    if (limit_curve_of(&curve, base, fitting_bytes))
        add_good_limit(text, base, &curve);
    else
        advice_add_limit(text, base, fitting_bytes);
    text_add(
        text,
        " is the least that could stop that, and --limit %s holds all that it has used so far.",
        EXACT(fitting_bytes));
    const struct text setting = own_setting_words(base, base_limit_bytes(base), fitting_bytes);
    if (setting.length > 0)
        text_add(text, " %s", setting.bytes);
}
