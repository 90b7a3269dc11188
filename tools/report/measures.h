/* The figures by which two runs are compared. */
#ifndef SPILLWAY_REPORT_MEASURES_H
#define SPILLWAY_REPORT_MEASURES_H

#include "shim/record/summary/json.h"
#include "tools/report/run_records.h"

enum measure {
    MEASURE_SECONDS,
    MEASURE_BLAS_SECONDS,
    MEASURE_GIGAFLOPS,
    MEASURE_PAUSED_SECONDS,
    MEASURE_PAUSES, /* from here on, whole numbers */
    MEASURE_PEAK_RSS,
    MEASURE_PEAK_SPILLED,
    MEASURE_PEAK_SWAPPED,
    MEASURE_READ,
    MEASURE_WRITTEN,
    MEASURE_COUNT
};

struct measures {
    double values[MEASURE_COUNT];
};

struct measures measures_of(const struct run *run);

extern const struct measure_name {
    const char *key, *words;
} measure_names[MEASURE_COUNT];

struct short_text measure_text(enum measure measure, double value);
void measure_put(struct json *json, const char *key, enum measure measure, double value);

/* "+12.5%", "3.2x" or "same". */
struct short_text change_text(double a, double b);

/* The mean of a sample, and the variance of its values. */
struct spread {
    double mean, variance;
    size_t count;
};

struct spread spread_of(const double *values, size_t count);

/* Half the width of Welch's 95% interval for the difference of the means. Needs two of each. */
double noise_between(struct spread a, struct spread b);

#endif
