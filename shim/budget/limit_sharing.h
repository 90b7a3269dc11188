/* Processes that draw on one limit tell each other what they hold, and take fair parts of it. */
#ifndef SPILLWAY_BUDGET_LIMIT_SHARING_H
#define SPILLWAY_BUDGET_LIMIT_SHARING_H

#include "shim/os/proc/snapshot.h"

#include <stdbool.h>

struct claim {
    uint64_t held_bytes;      /* resident, and ours to keep */
    uint64_t promised_bytes;  /* heap granted but not yet resident */
    uint64_t workspace_bytes; /* anonymous, but given back when the share shrinks */
    uint64_t spill_bytes;     /* resident spill pages */
    uint64_t spilled_bytes;   /* resident or not: a process with any can use more memory */
    /* The rest is 0 unless the process can swap. `held_bytes` is then only its fixed memory. */
    uint64_t swappable_bytes; /* anonymous and resident */
    uint64_t demand_bytes;    /* all that it would have resident, given the room */
};

/* What this process may have beyond `held_bytes`, from each shared limit; or UNBOUNDED. */
struct shares {
    uint64_t system_bytes;
    uint64_t cgroup_bytes;
    uint64_t job_bytes;
    /*
     * The same for heap placement, over all three. Heap never comes back, so it also leaves their
     * parts to the ranks that have not asked yet.
     */
    uint64_t heap_bytes;
    uint64_t shared_bytes; /* of its RSS, what counts for its forked relatives instead */
    bool is_alone;         /* no other process has posted a claim */
};

/* Before main, and again in a forked child. Posts nothing for a lone process with no job_limit. */
void limit_sharing_start(void);

/*
 * Publishes the claim, and then reads the others', so of two that promise at once at least one
 * sees both. Never allocates or waits for another process. One thread at a time.
 */
struct shares limit_sharing_shares(const struct snapshot *snapshot, const struct claim *claim);

/* Only publishes, which costs far less. The claim's promises date from the snapshot. */
void limit_sharing_post(const struct snapshot *snapshot, const struct claim *claim);

#endif
