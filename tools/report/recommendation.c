#include "tools/report/internal.h"

#include <signal.h>
#include <string.h>

static bool has_stack_limit(const struct record_base *base)
{
    return base->stack_limit_bytes > 0 && base->stack_limit_bytes != UNBOUNDED;
}

static bool stack_was_full(const struct record_base *base)
{
    return has_stack_limit(base) &&
           base->latest_parts.main_stack_bytes >= base->stack_limit_bytes / 4 * 3;
}

/* The BLAS loads these runtimes too, but only for a Fortran main program do they catch faults. */
static bool has_automatic_arrays(const struct record_base *base)
{
    if (!(base->start.flags & RECORD_CATCHES_FAULTS))
        return false;
    for (uint32_t i = 0; i < base->module_count && base->script_frame_count == 0; i++) {
        if (module_has(&base->modules[i], LIBRARY_PUTS_ARRAYS_ON_STACK))
            return true;
    }
    return false;
}

static bool is_unexplained(const struct ending *ending)
{
    return ending->kind == ENDING_VANISHED && ending->memory_kill != MEMORY_KILL_YES;
}

/* Adds the evidence if it died of its stack, or may have. True if that is the likely cause. */
static bool diagnose_stack(struct diagnosis *diagnosis, const struct record_base *base,
                           const struct ending *ending)
{
    struct text *text = &diagnosis->evidence[TROUBLE_STACK];
    const bool has_faulted =
        ending->signal == SIGSEGV && !diagnosis_has(diagnosis, TROUBLE_REFUSED);
    if ((has_faulted || is_unexplained(ending)) && stack_was_full(base)) {
        text_add(text, "Its stack had grown to %s, and ulimit -s is %s.",
                 SIZE(base->latest_parts.main_stack_bytes), SIZE(base->stack_limit_bytes));
        return true;
    }
    if (has_faulted && has_stack_limit(base) && has_automatic_arrays(base)) {
        text_add(text,
                 "A likely cause is an automatic array that overflowed the stack, which ulimit -s "
                 "keeps to %s. From outside, that looks the same as a bad pointer.",
                 SIZE(base->stack_limit_bytes));
        return true;
    }
    if (has_faulted)
        text_add(text,
                 "A stack overflow and a bad pointer look the same from outside. ulimit -s is %s.",
                 base->stack_limit_bytes ? SIZE(base->stack_limit_bytes) : "not known");
    return false;
}

static const char *chief_trouble(const struct diagnosis *diagnosis, const struct record *record,
                                 const struct ending *ending, bool has_overflowed)
{
    if (diagnosis_has(diagnosis, TROUBLE_REFUSED))
        return "refused";
    if (diagnosis_has(diagnosis, TROUBLE_STACK))
        return has_overflowed ? "stack_overflow" : "crashed";
    if (ending->memory_kill == MEMORY_KILL_YES)
        return "killed_for_memory";
    if (diagnosis_has(diagnosis, TROUBLE_THRASHING))
        return "thrashing";
    if (diagnosis_has(diagnosis, TROUBLE_GROWING))
        return "growing";
    if (ending_is_abrupt(record))
        return "killed";
    return diagnosis_has(diagnosis, TROUBLE_OVER) ? "over_limit" : "fine";
}

/* This takes the place of all the advice on limits. */
static void advise_on_stack(struct advice *advice, const struct record_base *base)
{
    memset(advice->sentences, 0, sizeof advice->sentences);
    advice->disk_bytes = 0;
    advice_say(
        advice, TOPIC_CAUSE,
        "%s OpenMP's threads have stacks of their own, so set OMP_STACKSIZE=1G for those. If "
        "it still crashes, the cause is in the program, and no memory limit will help.",
        base->stack_limit_bytes == UNBOUNDED ? "The main stack had no limit."
                                             : "Run it after ulimit -s unlimited.");
}

static void advise_on_ending(struct advice *advice, const struct record_base *base,
                             const struct ending *ending, bool is_own_limit)
{
    if (!(base->start.flags & RECORD_FINISHED)) {
        struct text limit = {.length = 0};
        advice_add_limit(&limit, base, advice->limit_to_fit_bytes);
        advice_say(advice, TOPIC_NEED,
                   "In memory it needs at least %s, which %s holds without spilling. It may have "
                   "gone on to need more.",
                   SIZE(advice->need_bytes), limit.bytes);
    }
    const bool was_killed_for_memory = ending->memory_kill == MEMORY_KILL_YES;
    if (was_killed_for_memory && !advice->must_spill)
        advice_say(advice, TOPIC_LIMIT,
                   "It was within its limit, so other processes took the rest. Give it a "
                   "--limit, or its job a --job-limit, that leaves them room.");
    else if (was_killed_for_memory && advice->sentences[TOPIC_LIMIT][0] && is_own_limit &&
             base->process.guard != GUARD_OFF)
        advice_say(advice, TOPIC_LIMIT,
                   "Spillway did not keep it alive under %s, so give it more memory.",
                   SIZE(advice->limit_bytes));
    if (is_unexplained(ending) && base->peak_rss_bytes < advice->limit_bytes / 4 * 3)
        advice_say(advice, TOPIC_OTHER_CAUSE,
                   "If it ended with a segmentation fault, try ulimit -s unlimited instead.");
}

static uint64_t advise_by_curve(struct advice *advice)
{
    const struct curve_point point = limit_curve_at(&advice->curve, advice->limit_bytes);
    advice_say(advice, TOPIC_TIME,
               "Under %s it would run for %s %s, and move %s %s to and from the disk.",
               SIZE(advice->limit_bytes), advice->curve.is_bound ? "at least" : "about",
               DURATION(point.elapsed_ns), advice->curve.is_bound ? "at least" : "about",
               SIZE(point.disk_bytes));
    return point.elapsed_ns;
}

/* Gives the estimate, or UNBOUNDED. */
static uint64_t advise_on_time(struct advice *advice, const struct record *record,
                               struct what_if what_if)
{
    const struct record_base *base = record->base;
    if (advice->has_curve && what_if.limit_bytes != UNBOUNDED &&
        what_if.limit_bytes >= advice->curve.least_limit_bytes &&
        what_if.disk_bytes_per_second == UNBOUNDED)
        return advise_by_curve(advice);
    const bool is_as_it_ran = what_if.limit_bytes == UNBOUNDED &&
                              (base->peak_spilled_bytes > 0 || advice->disk_bytes == 0);
    const bool fits = advice->limit_bytes >= advice->limit_to_fit_bytes;
    /* The model prices large arrays, swapped or in a pool. Small objects follow no such pattern. */
    const uint64_t least_limit_bytes =
        min_u64(advice->limit_bytes, base->gauges[GAUGE_PEAK_SWAPPED_BYTES] > 0
                                         ? tightest_limit(&base->limits).bytes
                                         : UNBOUNDED);
    const bool swaps_small_objects = advice->fixed_bytes >= room_under(least_limit_bytes);
    if (is_as_it_ran || (advice->disk_bytes == 0 && !fits) || swaps_small_objects ||
        !(base->start.flags & RECORD_FINISHED) || base->start.epoch > 0)
        return UNBOUNDED;
    if ((!fits || base->peak_spilled_bytes > 0) && !estimate_applies(record)) {
        advice_say(advice, TOPIC_TIME,
                   "Its time under %s can't be estimated: it may go over its data many times, and "
                   "each pass that does not fit runs at the disk's speed.",
                   SIZE(advice->limit_bytes));
        return UNBOUNDED;
    }
    const struct run_estimate estimate = estimate_run(
        record, advice->limit_bytes, advice->fixed_bytes, what_if.disk_bytes_per_second);
    advice_say(advice, TOPIC_TIME, "Under %s it would run for about %s, with a disk of %s/s%s.",
               SIZE(advice->limit_bytes), DURATION(estimate.elapsed_ns),
               SIZE(estimate.disk_bytes_per_second),
               what_if.disk_bytes_per_second == UNBOUNDED ? " (assumed; see --disk-rate)" : "");
    return estimate.elapsed_ns;
}

static bool is_short_of_memory(const struct advice *advice, const struct record *record)
{
    const struct record_base *base = record->base;
    return diagnosis_has(&advice->diagnosis, TROUBLE_THRASHING) ||
           diagnosis_has(&advice->diagnosis, TROUBLE_OVER) ||
           base->counters[COUNTER_WAITED_NS] > 0 ||
           base->peak_spilled_bytes >= advice->need_bytes / 8 ||
           advice->need_bytes > advice->limit_bytes ||
           (ending_is_abrupt(record) &&
            (advice->must_spill || ending_of(record).memory_kill == MEMORY_KILL_YES));
}

static void advise_own_setting(struct advice *advice, const struct record *record)
{
    if (is_short_of_memory(advice, record))
        advice_say(
            advice, TOPIC_OWN_SETTING, "%s",
            own_setting_words(record->base, advice->limit_bytes, advice->limit_to_fit_bytes).bytes);
}

struct recommendation recommendation_for(const struct record *record, struct what_if what_if)
{
    const struct record_base *base = record->base;
    const struct ending ending = ending_of(record);
    struct recommendation found = {.estimated_ns = UNBOUNDED};
    struct advice *advice = &found.advice;
    const bool may_have_failed = ending_is_abrupt(record) ? ending.memory_kill != MEMORY_KILL_YES
                                                          : !base_has_succeeded(base);
    advise(advice, &record->contents, may_have_failed, what_if.limit_bytes);
    const bool has_overflowed = diagnose_stack(&advice->diagnosis, base, &ending);
    found.kind = chief_trouble(&advice->diagnosis, record, &ending, has_overflowed);
    const bool is_stack = diagnosis_has(&advice->diagnosis, TROUBLE_STACK);
    const bool is_about_limits = advice->sentences[TOPIC_NEED][0] != '\0';
    if (is_about_limits && is_stack)
        advise_on_stack(advice, base);
    else if (is_about_limits)
        advise_on_ending(advice, base, &ending, what_if.limit_bytes == UNBOUNDED);
    if (!is_stack && !diagnosis_has(&advice->diagnosis, TROUBLE_REFUSED))
        found.estimated_ns = advise_on_time(advice, record, what_if);
    if (!is_stack)
        advise_own_setting(advice, record);
    return found;
}
