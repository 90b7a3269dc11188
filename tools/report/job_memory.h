/* The memory of all of a run's processes together, moment by moment. */
#ifndef SPILLWAY_REPORT_JOB_MEMORY_H
#define SPILLWAY_REPORT_JOB_MEMORY_H

#include "shim/os/text.h"
#include "tools/report/run_records.h"

struct job_sample {
    uint64_t time_ns;   /* since the first process started */
    uint64_t rss_bytes; /* with shared pages counted once */
    uint64_t spilled_bytes;
};

struct job_memory {
    uint64_t start_unix_ns;
    size_t process_count; /* without shells and helpers */
    struct job_sample peak;
    struct job_sample *samples; /* the caller frees them */
    size_t sample_count;
};

struct job_memory job_memory_of(const struct run *run);

/* Adds a sentence, after a space, if the processes passed a limit together that each had alone. */
void job_add_advice(struct text *text, const struct run *run, const struct job_memory *job);

#endif
