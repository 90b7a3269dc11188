#include "planner/blocking/blocking.h"

struct machine machine_default(void)
{
    return (struct machine){.read_bytes_per_second = 3 * GIB,
                            .write_bytes_per_second = 3 * GIB,
                            .request_seconds = 10e-6,
                            .flops_per_second = 160e9};
}

static double known_or(double known, double otherwise)
{
    return known > 0 ? known : otherwise;
}

struct machine machine_override(struct machine base, struct machine known)
{
    return (struct machine){known_or(known.read_bytes_per_second, base.read_bytes_per_second),
                            known_or(known.write_bytes_per_second, base.write_bytes_per_second),
                            known_or(known.request_seconds, base.request_seconds),
                            known_or(known.flops_per_second, base.flops_per_second)};
}

double machine_transfer_seconds(const struct machine *machine, struct traffic traffic)
{
    return (double)traffic.read_bytes / machine->read_bytes_per_second +
           (double)traffic.written_bytes / machine->write_bytes_per_second;
}

double machine_request_seconds(const struct machine *machine, uint64_t requests)
{
    return (double)requests * machine->request_seconds;
}

double machine_arithmetic_seconds(const struct machine *machine, char type, double multiply_adds)
{
    return multiply_adds * type_work(type) / machine->flops_per_second;
}
