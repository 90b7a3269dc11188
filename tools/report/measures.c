#include "tools/report/measures.h"

#include "config/size.h"
#include "shim/record/format/summary.h"
#include "shim/record/format/tally.h"
#include "tools/report/job_memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *key, *words;
} names[MEASURE_COUNT] = {
    [MEASURE_SECONDS] = {"seconds", "time"},
    [MEASURE_BLAS_SECONDS] = {"blas_seconds", "time in BLAS calls"},
    [MEASURE_GIGAFLOPS] = {"gflops", "GFLOP/s in them"},
    [MEASURE_PAUSED_SECONDS] = {"paused_seconds", "time paused"},
    [MEASURE_PAUSES] = {"pauses", "pauses"},
    [MEASURE_PEAK_RSS] = {"peak_rss_bytes", "peak memory"},
    [MEASURE_PEAK_SPILLED] = {"peak_spilled_bytes", "peak spilled"},
    [MEASURE_PEAK_SWAPPED] = {"peak_swapped_bytes", "peak swapped"},
    [MEASURE_READ] = {"disk_read_bytes", "read from disk"},
    [MEASURE_WRITTEN] = {"disk_written_bytes", "written to disk"},
};

struct measures measures_of(const struct run *run)
{
    const struct run_totals totals = run_totals(run);
    const struct job_memory job = job_memory_of(run);
    free(job.samples);
    return (struct measures){{
        [MEASURE_SECONDS] = (double)totals.elapsed_ns / 1e9,
        [MEASURE_BLAS_SECONDS] = (double)tally_ns(&totals.calls) / 1e9,
        [MEASURE_GIGAFLOPS] = gigaflops(&totals.calls_with_flops),
        [MEASURE_PAUSED_SECONDS] = (double)totals.paused_ns / 1e9,
        [MEASURE_PAUSES] = (double)totals.pauses,
        [MEASURE_PEAK_RSS] = (double)job.peak.rss_bytes,
        [MEASURE_PEAK_SPILLED] = (double)totals.peak_spilled_bytes,
        [MEASURE_PEAK_SWAPPED] = (double)totals.peak_swapped_bytes,
        [MEASURE_READ] = (double)totals.read_bytes,
        [MEASURE_WRITTEN] = (double)totals.written_bytes,
    }};
}

const char *measure_key(enum measure measure)
{
    return names[measure].key;
}

const char *measure_words(enum measure measure)
{
    return names[measure].words;
}

struct short_text measure_text(enum measure measure, double value)
{
    if (measure == MEASURE_GIGAFLOPS)
        return decimal_text(value, 1);
    if (measure == MEASURE_PAUSES)
        return decimal_text(value, 0);
    if (measure < MEASURE_PAUSES)
        return duration_text((uint64_t)fmin(value * 1e9, 1e19));
    struct short_text size;
    snprintf(size.text, sizeof size.text, "%s", SIZE((uint64_t)fmin(value, 1e19)));
    return size;
}

void measure_put(struct json *json, const char *key, enum measure measure, double value)
{
    if (measure >= MEASURE_PAUSES)
        json_put_count(json, key, (uint64_t)fmin(value + 0.5, 1e19));
    else
        json_put_decimal(json, key, value);
}

struct short_text change_text(double a, double b)
{
    struct short_text change = {"same"};
    if (a == b)
        return change;
    if (a == 0)
        snprintf(change.text, sizeof change.text, "new");
    else if (b >= 2 * a)
        snprintf(change.text, sizeof change.text, "%.20sx", DECIMAL(b / a, 1));
    else
        snprintf(change.text, sizeof change.text, "%+.1f%%", (b / a - 1) * 100);
    return change;
}

struct spread spread_of(const double *values, size_t count)
{
    struct spread spread = {.count = count};
    for (size_t i = 0; i < count; i++)
        spread.mean += values[i];
    spread.mean /= (double)count;
    for (size_t i = 0; i < count; i++)
        spread.variance += pow(values[i] - spread.mean, 2) / (double)(count - 1);
    return spread;
}

/* The 97.5th percentile of Student's t, rounded towards fewer degrees of freedom. */
static double student_t(double freedom)
{
    static const double few[] = {12.706, 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
    const size_t whole = (size_t)(freedom + 1e-9);
    if (whole < sizeof few / sizeof *few)
        return few[whole];
    return 1.960 + 2.372 / freedom + 3.1 / (freedom * freedom);
}

double noise_between(struct spread a, struct spread b)
{
    const double of_a = a.variance / (double)a.count;
    const double of_b = b.variance / (double)b.count;
    if (of_a + of_b == 0)
        return 0;
    const double freedom = pow(of_a + of_b, 2) / (of_a * of_a / (double)(a.count - 1) +
                                                  of_b * of_b / (double)(b.count - 1));
    return student_t(freedom) * sqrt(of_a + of_b);
}
