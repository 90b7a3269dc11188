/* The live budget: the planner's arithmetic, fed with readings, grants and leases. */
#ifndef SPILLWAY_MEMORY_BUDGET_H
#define SPILLWAY_MEMORY_BUDGET_H

#include "planner/placement.h"
#include "shim/system/snapshot.h"

/* Taken after the lock of regions.c, and before the others. */
void budget_lock(void);
void budget_unlock(void);

/* Allocations. */

struct admission {
    struct budget budget;
    struct placement placement;
    struct snapshot snapshot;
    uint64_t data_room_bytes;
};

/*
 * Decides on `bytes` more of heap. If they fit, they count from now until budget_settle(), which
 * the caller calls once the allocation is in the table, or has failed. `data_credit_bytes` of them
 * already count against RLIMIT_DATA. May ask the loader, so never under a lock.
 */
struct admission budget_admit(uint64_t bytes, uint64_t data_credit_bytes);
void budget_settle(uint64_t admitted_bytes);
void budget_heap_freed(void);

/* Something went to disk: neighbours should now count on us to want our share. */
void budget_spilled(void);

/* Calls. */

/* All zeroes is no lease. */
struct lease {
    uint64_t bytes;
    uint64_t resident_bytes; /* the part that the BLAS has already taken, and so is in RSS */
    bool long_lived;         /* a blocked call, which can narrow to make room for another */
};

/*
 * What the lease's call may have, under the lock. A reading is reused for a while, unless it
 * leaves less than `wanted_bytes`.
 */
struct budget budget_for_call(const struct lease *lease, uint64_t wanted_bytes,
                              uint64_t profile_workspace_bytes);
void budget_set_lease(struct lease *lease, uint64_t bytes, bool long_lived);

/* Anonymous workspace is both leased and resident, and must count once. Takes no lock. */
void budget_workspace_changed(int64_t bytes);

/* The governor. */

struct window {
    uint64_t margin_bytes;  /* how far below the limit the governor aims */
    uint64_t ceiling_bytes; /* for RSS, leaving out what calls have leased; or UNBOUNDED */
    uint64_t spill_bytes;   /* what the last reading left of that for spill pages */
    uint64_t workspace_bytes;
    bool keeps_page_cache;
};

/* Takes no lock. */
struct window budget_window(void);

/* Reads the limits again if the last reading is old. True if the promised bytes are now exact. */
bool budget_refresh(void);

/* Whether the last reading counted any pinned pages. Takes no lock. */
bool budget_saw_pinned_pages(void);

/* How much of the mapped files in RSS is not spilled memory. */
void budget_set_other_file_bytes(uint64_t bytes);
uint64_t budget_other_file_bytes(void);

/* The program maps cached pages faster than they can be unmapped: stop caching them for a while. */
void budget_distrust_page_cache(void);

void budget_after_fork_in_child(void);

#endif
