/* How much of a range of anonymous memory is in use. */
#ifndef SPILLWAY_OS_TOUCHED_H
#define SPILLWAY_OS_TOUCHED_H

#include <stdbool.h>
#include <stdint.h>

struct touched {
    uint64_t bytes;
    uint64_t prefix_bytes; /* of those, the whole pages at its start */
};

/* True for a range that is in use even though its pages may not be resident. */
typedef bool use_test(const void *start, uint64_t bytes);

/*
 * Asks the kernel which pages are resident, after the prefix that is known to be. The odd ends of
 * the range count as touched. `is_in_use` may be NULL. The range may have been unmapped meanwhile.
 */
struct touched touched_survey(const char *start, uint64_t bytes, uint64_t prefix_bytes,
                              use_test *is_in_use);

#endif
