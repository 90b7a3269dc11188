/* The advice, with what only a reader can add: how the process ended, and its time under a limit.
 */
#ifndef SPILLWAY_REPORT_RECOMMENDATION_H
#define SPILLWAY_REPORT_RECOMMENDATION_H

#include "shim/record/summary/advice.h"
#include "tools/report/reader.h"

/* Each is UNBOUNDED unless the user asks about another. */
struct what_if {
    uint64_t limit_bytes;
    uint64_t disk_bytes_per_second;
};

#define AS_IT_RAN ((struct what_if){UNBOUNDED, UNBOUNDED})

struct recommendation {
    struct advice advice;
    const char *kind;      /* the chief trouble, as JSON has it: "refused" and so on, or "fine" */
    uint64_t estimated_ns; /* the run time under the advice's limit, or UNBOUNDED */
};

struct recommendation recommendation_for(const struct record *record, struct what_if what_if);

#endif
