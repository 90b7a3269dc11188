/* The thread that keeps the timeline. It runs only when there is a record file. */
#ifndef SPILLWAY_RECORD_SAMPLER_H
#define SPILLWAY_RECORD_SAMPLER_H

#include "shim/record/format/layout.h"

/* Takes the first sample, and starts the thread. Allocates. */
void sampler_start(void);

/* One sample, for a process that has no such thread. */
void sampler_read_once(void);

/* The last sample, with or without the thread. Takes no lock. */
void sampler_finish(void);

void sampler_after_fork_in_child(void);

/* The timeline covers any length of run, by halving its resolution each time it fills up. */
struct timeline {
    uint64_t step_ns;
    uint64_t next_ns;
};

void timeline_add(struct timeline *timeline, struct record_base *base,
                  const struct stored_sample *sample);

#endif
