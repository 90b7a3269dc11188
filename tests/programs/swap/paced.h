/* Fills and checks memory a MiB at a time. */
#ifndef SPILLWAY_TESTS_SWAP_PACED_H
#define SPILLWAY_TESTS_SWAP_PACED_H

#include "tests/programs/guest/scenario.h"

/* Slowly enough that a busy machine does not keep the pager from following. */
static inline char *fill_slowly(char *start, size_t mib)
{
    for (size_t i = 0; i < mib; i++) {
        fill(start + i * MIB, MIB, i);
        usleep(2000);
    }
    return start;
}

static inline bool is_intact(char *start, size_t mib)
{
    bool is_so = true;
    for (size_t i = 0; i < mib; i++) {
        is_so = holds(start + i * MIB, MIB, i) && is_so;
        usleep(2000);
    }
    return is_so;
}

#endif
