/* The helper's main loop: it polls RSS, and pauses the program to swap or to brake it. */
#ifndef SPILLWAY_SWAP_SWAPPER_H
#define SPILLWAY_SWAP_SWAPPER_H

#include <stdint.h>

/* The pager's own counters, which the helper reads. */
struct pager_counters {
    const _Atomic uint64_t *probation_bytes;
    const _Atomic uint64_t *backlog_bytes;
    const _Atomic uint64_t *returned_bytes; /* all that was ever evicted and came back */
};

/* Before main. */
void swapper_watch_pager(struct pager_counters counters);

/* It returns only if it can never pause. */
void swapper_run(void);

#endif
