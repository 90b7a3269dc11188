/*
 * Who holds how much, and who held it at the peak. The peak is that of demand: the tracked
 * allocations, wherever they lie, and the anonymous memory that they don't explain. With a record
 * file, allocations count only as far as they have been touched, or may have been since the last
 * sample.
 */
#ifndef SPILLWAY_RECORD_USAGE_H
#define SPILLWAY_RECORD_USAGE_H

#include "shim/record/format/layout.h"

/* What the kernel said a moment ago. */
struct kernel_figures {
    uint64_t rss_bytes, anonymous_bytes, peak_rss_bytes, read_bytes, written_bytes;
    uint64_t stack_bytes, program_code_bytes, library_code_bytes, shared_memory_bytes;
    uint64_t estimated_bytes; /* usage_estimated_bytes(), just before the kernel was asked */
};

/* Makes them the latest sample. With no lock, for the end of the process. */
void usage_set_latest(const struct kernel_figures *figures);

/* The same, and moves the peak if this is a new one. Under the store's lock. */
void usage_update(const struct kernel_figures *figures);

/* A sampled site holds that much more, or less. Under the store's lock. */
void usage_estimate(uint32_t site, int64_t bytes);

/* The same for a change that the last sample had in it already. */
void usage_correct_estimate(uint32_t site, int64_t bytes);

/* What all sampled sites hold. Takes no lock. */
uint64_t usage_estimated_bytes(void);

void usage_after_fork_in_child(void);

#endif
