/* The live budget: the planner's arithmetic, fed with readings, grants and leases. */
#ifndef SPILLWAY_BUDGET_BUDGET_H
#define SPILLWAY_BUDGET_BUDGET_H

#include "planner/paging/window.h"
#include "planner/placement/placement.h"
#include "shim/os/proc/snapshot.h"

/* Allocations. */

struct admission {
    struct budget budget;
    struct placement placement;
    struct snapshot snapshot;
    uint64_t data_room_bytes;
};

struct heap_growth {
    uint64_t bytes;
    uint64_t data_credit_bytes; /* of those, what counts against RLIMIT_DATA already */
    uint64_t block_bytes;       /* the whole block, if it is one that grows */
    uint64_t disk_bytes;        /* the most that could be swapped */
};

/*
 * If the bytes fit, they count from now until budget_settle(), which the caller calls once the
 * allocation is in the table, or has failed. May ask the loader, so never under a lock.
 */
struct admission budget_admit(struct heap_growth growth);
void budget_settle(uint64_t admitted_bytes);
void budget_heap_freed(void);

/* Something went to disk: neighbours should now count on us to want our share. */
void budget_spilled(void);

/* Calls: these six are for leases.c. The first three make no system call. */

/*
 * The planner's inputs, from the last reading. Memory that can be swapped does not count as held,
 * but for the floor, the call's operands that it uses where they lie, and the BLAS's buffers.
 */
struct budget_inputs budget_inputs_now(uint64_t operand_bytes, uint64_t buffer_bytes);

/* What RLIMIT_AS leaves for all workspace, once the BLAS has mapped its buffers; or UNBOUNDED. */
uint64_t budget_address_room(uint64_t buffer_bytes);

void budget_set_leased(uint64_t all_bytes, uint64_t long_lived_bytes);

/* Before a call is told that it can't have `wanted_bytes`. True if a new reading was taken. */
bool budget_read_again(uint64_t wanted_bytes);

/* Takes a new reading if budget_address_room() needs one. */
void budget_refresh_addresses(void);

/* Tells the neighbours of our promises and leases, if those have changed much. */
void budget_post_claim(void);

/* Anonymous workspace is both leased and resident, and must count once. Takes no lock. */
void budget_workspace_changed(int64_t bytes);

/* The governor. */

/* These two take no lock. */
struct window budget_window(void);
uint64_t budget_leased_bytes(void);

/* All the memory that can be swapped, resident or not, by the last reading. */
uint64_t budget_swappable_bytes(void);

/* Reads the limits again if the last reading is old. True if the promised bytes are now exact. */
bool budget_refresh(void);

/* Whether the last reading counted any pinned pages. Takes no lock. */
bool budget_saw_pinned_pages(void);

/* How much of the mapped files in RSS is not spilled memory. */
void budget_set_other_file_bytes(uint64_t bytes);
uint64_t budget_other_file_bytes(void);

/* Cached pages can't be told from mapped ones just now: stop caching them for a while. */
void budget_distrust_page_cache(void);

/* For fork(), in this order, with leases_before_fork() between the first two. */
void budget_stop_readings(void);
void budget_before_fork(void);
void budget_after_fork(bool in_child);

#endif
