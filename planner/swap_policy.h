/*
 * Which of the program's own memory is swapped out. Addresses are cut into *units* of one size. We
 * can't see a use of a resident page, so all that we know of a unit is when pages last arrived in
 * it, and whether it came back after it was evicted. Time is counted in bytes that have arrived.
 *
 * The oldest units go first. But that is the worst choice for a loop that sweeps more than fits,
 * since it evicts just what comes next. So units that come back after a long absence form a
 * *stream*, and the rest are *kept*. The more of the evicted kept units come back, the more of the
 * victims are taken from the stream. A few kept ones always go, to find out if they are still used.
 */
#ifndef SPILLWAY_PLANNER_SWAP_POLICY_H
#define SPILLWAY_PLANNER_SWAP_POLICY_H

#include "planner/sort.h"

#include <stdbool.h>

struct swap_unit {
    /* What a survey finds. */
    uint64_t start;
    uint32_t resident_bytes;
    bool is_shared; /* with a forked process, so evicting it frees nothing yet */
    bool is_barred; /* it can't be evicted now */
    bool is_in_use; /* by a call that is running */
    /* What the policy remembers. */
    bool is_streamed;
    bool was_evicted;
    bool is_victim;
    uint8_t chances;        /* it came straight back, and is passed over this many times */
    uint32_t evicted_bytes; /* 0 unless it is out */
    uint64_t time;          /* of its last arrival, or of its eviction */
};

/* In order of address. */
struct swap_units {
    struct swap_unit *list;
    size_t count;
};

/* It starts as all zeroes but for the first field. */
struct swap_policy {
    uint64_t room_bytes; /* for all resident units */
    uint64_t time;
    uint64_t returned_bytes;     /* all that ever arrived in units that had been evicted */
    uint64_t thrashed_bytes;     /* all that ever came straight back */
    uint64_t kept_evicted_bytes; /* these two fade with time */
    uint64_t kept_returned_bytes;
};

uint64_t swap_unit_bytes(uint64_t capacity_bytes);

/* Carries what is known of the units `before` over to those of a new survey. */
void swap_policy_observe(struct swap_policy *policy, struct swap_units before,
                         struct swap_units now);

/* A call has used the units that start in this range. Until it is over, they are the last to go. */
void swap_policy_note_use(const struct swap_policy *policy, struct swap_units units, uint64_t start,
                          uint64_t end, bool is_over);

/*
 * Marks victims that hold `wanted_bytes`, if there are such. Units in use go only to make up
 * `needed_bytes`. `order` has room for every unit.
 */
void swap_policy_choose(struct swap_policy *policy, struct swap_units units, uint64_t wanted_bytes,
                        uint64_t needed_bytes, struct keyed *order);

/* For each victim that did leave. */
void swap_policy_evicted(struct swap_policy *policy, struct swap_unit *unit);

#endif
