/* The speeds of a host. Tiles are chosen by them, and times are predicted from them. */
#ifndef SPILLWAY_PLANNER_MACHINE_H
#define SPILLWAY_PLANNER_MACHINE_H

#include <stdint.h>

/* A field of 0 is not known. Only a machine with every field known can price anything. */
struct machine {
    double read_bytes_per_second;
    double write_bytes_per_second;
    double request_seconds;  /* what each request for a piece of a column takes, beyond its bytes */
    double flops_per_second; /* of a large dgemm */
};

/* The host that is assumed where nothing was measured: an NVMe disk and a few cores. */
struct machine machine_default(void);

/* `base`, with whatever `known` knows in place of its own. */
struct machine machine_override(struct machine base, struct machine known);

struct traffic {
    uint64_t read_bytes;
    uint64_t written_bytes;
};

/* In long runs, so with no time for requests. */
double machine_transfer_seconds(const struct machine *machine, struct traffic traffic);

double machine_request_seconds(const struct machine *machine, uint64_t requests);

/* At the speed of a large product. `type` is 's', 'd', 'c' or 'z'. */
double machine_arithmetic_seconds(const struct machine *machine, char type, double multiply_adds);

#endif
