#include "tools/report/internal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const struct measure_name measure_names[MEASURE_COUNT] = {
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

/* Its peaks on disk are the sums of its processes' peaks. */
struct measures measures_of(const struct run *run)
{
    const struct job_memory job = job_memory_of(run);
    free(job.samples);
    struct measures sums = {{[MEASURE_PEAK_RSS] = (double)job.peak.rss_bytes}};
    struct stored_tally calls = {0};
    struct stored_tally calls_with_flops = {0};
    uint64_t end_unix_ns = 0;
    for (size_t i = 0; i < run->count; i++) {
        const struct contents *contents = &run->records[i]->contents;
        const struct record_base *base = contents->base;
        end_unix_ns =
            max_u64(end_unix_ns, add_u64(base->process.start_unix_ns, base->latest.time_ns));
        if (!run_shows(run, run->records[i]))
            continue;
        sums.values[MEASURE_PEAK_SPILLED] += (double)base->peak_spilled_bytes;
        sums.values[MEASURE_PEAK_SWAPPED] += (double)base->gauges[GAUGE_PEAK_SWAPPED_BYTES];
        sums.values[MEASURE_PAUSES] += (double)contents_counter(contents, COUNTER_PAUSES);
        sums.values[MEASURE_PAUSED_SECONDS] +=
            (double)contents_counter(contents, COUNTER_PAUSED_NS) / 1e9;
        sums.values[MEASURE_READ] += (double)contents_read_bytes(contents);
        sums.values[MEASURE_WRITTEN] += (double)contents_written_bytes(contents);
        for (uint32_t routine = 0; routine < contents->routine_count; routine++) {
            const struct stored_tally tally = contents_routine(contents, routine);
            tally_add(&calls, &tally);
            if (tally.flops > 0)
                tally_add(&calls_with_flops, &tally);
        }
    }
    sums.values[MEASURE_SECONDS] = (double)sub_u64(end_unix_ns, job.start_unix_ns) / 1e9;
    sums.values[MEASURE_BLAS_SECONDS] = (double)tally_ns(&calls) / 1e9;
    sums.values[MEASURE_GIGAFLOPS] = gigaflops(&calls_with_flops);
    return sums;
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
