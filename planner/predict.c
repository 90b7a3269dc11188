#include "planner/predict.h"

#include "planner/element.h"

/* Factoring and solving reach this part of the speed of a product. */
#define TRIANGULAR_EFFICIENCY 0.8

/* Of the shorter of two things that overlap, this part shows: they share cores and memory. */
#define OVERLAP_LEAK 0.25

/* The processor time of one small request, which the BLAS loses. */
#define REQUEST_SECONDS 10e-6

double predict_seconds_in_memory(const struct call_problem *problem, double flops_per_second)
{
    static const double cubes[OPERATION_COUNT] = {[OPERATION_GETRF] = 1.0 / 3,
                                                  [OPERATION_GESV] = 1.0 / 3,
                                                  [OPERATION_POTRF] = 1.0 / 6,
                                                  [OPERATION_POSV] = 1.0 / 6};
    const double m = (double)problem->m;
    const double n = (double)problem->n;
    const double seconds_per_step = type_work(problem->type) / flops_per_second;
    if (problem->operation == OPERATION_GEMM)
        return m * n * (double)problem->k * seconds_per_step;
    const double steps =
        m * m * (cubes[problem->operation] * m + (problem_has_rhs(problem) ? n : 0));
    return steps * seconds_per_step / TRIANGULAR_EFFICIENCY;
}

static double seconds_of(struct traffic traffic, struct disk_rates disk)
{
    return (double)traffic.read_bytes / disk.read_bytes_per_second +
           (double)traffic.written_bytes / disk.write_bytes_per_second;
}

double predict_seconds(const struct forecast *forecast, double seconds_in_memory,
                       struct disk_rates disk)
{
    const double awaited = seconds_of(forecast->awaited, disk);
    const double streamed = seconds_of(forecast->traffic, disk) - awaited;
    const double busy = seconds_in_memory + REQUEST_SECONDS * (double)forecast->requests;
    return awaited +
           (streamed > busy ? streamed + OVERLAP_LEAK * busy : busy + OVERLAP_LEAK * streamed);
}
