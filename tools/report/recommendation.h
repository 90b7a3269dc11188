/* What to do next: the limit at which a process would fit, and the disk that it needs at this one.
 */
#ifndef SPILLWAY_REPORT_RECOMMENDATION_H
#define SPILLWAY_REPORT_RECOMMENDATION_H

#include "tools/report/reader.h"

enum { MOST_SENTENCES = 5 };

/* Each is UNBOUNDED unless the user asks about another. */
struct what_if {
    uint64_t limit_bytes;
    uint64_t disk_bytes_per_second;
};

#define AS_IT_RAN ((struct what_if){UNBOUNDED, UNBOUNDED})

struct recommendation {
    uint64_t need_bytes;         /* with everything in memory */
    uint64_t limit_to_fit_bytes; /* the least under which Spillway spills nothing */
    uint64_t limit_bytes;        /* the one that the rest is about */
    uint64_t disk_bytes;
    uint64_t estimated_ns; /* the run time there, or UNBOUNDED */
    char sentences[MOST_SENTENCES][256];
    size_t sentence_count;
};

struct recommendation recommendation_for(const struct record *record, struct what_if what_if);

#endif
