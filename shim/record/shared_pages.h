/*
 * How much of RSS other processes have mapped too, so that a job's total can count it once. Asking
 * the kernel takes time for every page, so it is done now and then. In between, anonymous growth is
 * taken to be the process's own, and any other growth to be shared.
 */
#ifndef SPILLWAY_RECORD_SHARED_PAGES_H
#define SPILLWAY_RECORD_SHARED_PAGES_H

#include "shim/record/format/layout.h"

/* Under the store's lock, as is the next. */
uint64_t shared_pages_estimate(const struct stored_sample *sample);

/* Just before a fork, after which both processes share everything. */
void shared_pages_note_fork(void);

/* For the sampler's thread. */
void shared_pages_measure_if_due(void);

#endif
