/* How the budget is divided among the calls that run at once. */
#ifndef SPILLWAY_BUDGET_LEASES_H
#define SPILLWAY_BUDGET_LEASES_H

#include "shim/budget/budget.h"

/* All zeroes is no lease. */
struct lease {
    uint64_t bytes;
    uint64_t resident_bytes;   /* the part that the BLAS has already taken, and so is in RSS */
    uint64_t blas_bytes;       /* the part of a blocked call's that is for the BLAS's buffers */
    uint64_t fixed_bytes;      /* what every block is charged for the BLAS's threads */
    uint64_t first_held_bytes; /* what the process held at the first block; 0 until then */
    uint64_t heap_bytes;       /* what the call needs resident of memory that can be swapped */
    uint64_t buffer_bytes;     /* the addresses that the BLAS maps for itself, if it has not yet */
    bool long_lived;           /* a blocked call, which can narrow to make room for another */
};

/*
 * What the lease's call may have. A reading is reused for a while, unless it leaves less than
 * `wanted_bytes`. Never inside a decision, since it may read /proc.
 */
struct budget budget_for_call(const struct lease *lease, uint64_t wanted_bytes,
                              uint64_t profile_workspace_bytes);

/* Of memory that can be swapped, what blocked calls count on having resident. Takes no lock. */
uint64_t leased_swappable_bytes(void);

/*
 * A decision runs while no other call can change its lease or its place in the queue. It is only
 * arithmetic: it goes by the last reading, and makes no system call that could wait.
 */
typedef void lease_decision(void *context);
void leases_decide(lease_decision *decision, void *context);

/* Everything from here to the fork hooks is for use inside a decision. */

/* Lets other calls decide while `wait` runs, and then renews an old reading. */
void leases_wait(void (*wait)(void *context), void *context);

struct budget lease_budget(const struct lease *lease, uint64_t profile_workspace_bytes);
void lease_set(struct lease *lease, uint64_t bytes, bool long_lived);

/* Sets the `blas_bytes` of a lease. A brief one loses them when it is next set. */
void lease_set_blas_part(struct lease *lease, uint64_t bytes);

/* A child starts with nothing leased. This is for a call that goes on there. */
void lease_renew_in_child(struct lease *lease);

/* Whether no other call has a lease. */
bool lease_is_alone(const struct lease *lease);

/* How the budget divides among calls that run at once. */
struct call_room {
    uint64_t all_bytes;      /* what this call could have if it were the only one */
    uint64_t share_bytes;    /* and if as many ran as are worth running */
    uint64_t unleased_bytes; /* what the other calls leave now, with the reserve */
    bool is_beside_blocks;   /* another call is running in blocks */
    bool has_free_share;     /* fewer blocked calls are running than there are shares */
};

/* Blocked calls narrow for those that wait, as far as there are shares. */
struct call_room lease_room(const struct lease *lease);
void leases_set_waiting_calls(uint64_t count);

void leases_before_fork(void);
void leases_after_fork(bool in_child);

#endif
