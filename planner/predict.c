#include "planner/predict.h"

#include "planner/element.h"

/* Factoring and solving reach this part of the speed of a product. */
#define TRIANGULAR_EFFICIENCY 0.8

/* Of the shorter of two things that overlap, this part shows: they share cores and memory. */
#define OVERLAP_LEAK 0.25

/* The processor time of one small request, which the BLAS loses. */
#define REQUEST_SECONDS 10e-6

double predict_seconds_in_memory(struct arithmetic arithmetic, double flops_per_second)
{
    const double seconds = arithmetic.flops / 2 * type_work(arithmetic.type) / flops_per_second;
    return arithmetic.is_product ? seconds : seconds / TRIANGULAR_EFFICIENCY;
}

static double seconds_of(struct traffic traffic, struct disk_rates disk)
{
    return (double)traffic.read_bytes / disk.read_bytes_per_second +
           (double)traffic.written_bytes / disk.write_bytes_per_second;
}

double predict_seconds(const struct disk_work *work, double seconds_in_memory,
                       struct disk_rates disk)
{
    const double awaited = seconds_of(work->awaited, disk);
    const double streamed = seconds_of(work->traffic, disk) - awaited;
    const double busy = seconds_in_memory + REQUEST_SECONDS * (double)work->requests;
    return awaited +
           (streamed > busy ? streamed + OVERLAP_LEAK * busy : busy + OVERLAP_LEAK * streamed);
}
