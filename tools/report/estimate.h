/* How long a finished run would take under another limit. */
#ifndef SPILLWAY_REPORT_ESTIMATE_H
#define SPILLWAY_REPORT_ESTIMATE_H

#include "tools/report/reader.h"

struct run_estimate {
    uint64_t elapsed_ns;
    uint64_t disk_bytes_per_second; /* that it rests on */
};

/*
 * The model covers the calls that it can block, and one pass of the program's own over its data.
 * False if the run may have made many more passes than that.
 */
bool estimate_applies(const struct record *record);

/* `fixed_bytes` is what can't spill. With a disk of UNBOUNDED, it is the default machine's. */
struct run_estimate estimate_run(const struct record *record, uint64_t limit_bytes,
                                 uint64_t fixed_bytes, uint64_t disk_bytes_per_second);

#endif
