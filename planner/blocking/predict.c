#include "planner/blocking/blocking.h"

/* Factoring and solving reach this part of the speed of a product. */
#define TRIANGULAR_EFFICIENCY 0.8

/* Of the shorter of two things that overlap, this part shows: they share cores and memory. */
#define OVERLAP_LEAK 0.25

double predict_seconds_in_memory(const struct machine *machine, struct arithmetic arithmetic)
{
    const double seconds =
        machine_arithmetic_seconds(machine, arithmetic.type, arithmetic.flops / 2);
    return arithmetic.is_product ? seconds : seconds / TRIANGULAR_EFFICIENCY;
}

double predict_seconds(const struct machine *machine, const struct disk_work *work,
                       double seconds_in_memory)
{
    /* A request takes the processor from the BLAS. What it takes beyond that is the disk's time. */
    const struct machine usual = machine_default();
    const double requests = machine_request_seconds(machine, work->requests);
    const double most_issuing = machine_request_seconds(&usual, work->requests);
    const double issuing = requests < most_issuing ? requests : most_issuing;
    const double awaited = machine_transfer_seconds(machine, work->awaited);
    const double streamed =
        machine_transfer_seconds(machine, work->traffic) - awaited + requests - issuing;
    const double busy = seconds_in_memory + issuing;
    return awaited +
           (streamed > busy ? streamed + OVERLAP_LEAK * busy : busy + OVERLAP_LEAK * streamed);
}
