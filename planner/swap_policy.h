/*
 * The swap's table of units. Each survey lists afresh what is resident in the program's own memory,
 * and this carries each unit's history over, for the replacement policy to choose victims by.
 */
#ifndef SPILLWAY_PLANNER_SWAP_POLICY_H
#define SPILLWAY_PLANNER_SWAP_POLICY_H

#include "planner/replacement.h"
#include "planner/sort.h"

struct swap_unit {
    /* What a survey finds. */
    uint64_t start;
    uint32_t resident_bytes;
    uint32_t clean_bytes; /* of those, what a swap file has too */
    uint32_t runs;        /* of neighbouring pages, among the resident ones */
    bool is_swapped;      /* some of it is mapped from a swap file */
    bool is_shared;       /* with a forked process, so evicting it frees nothing yet */
    bool is_barred;       /* it can't be evicted now */
    bool is_in_use;       /* by a call that is running */
    /* What is kept from one survey to the next, and the choice. */
    uint32_t returned_bytes; /* since the size of reads was last chosen */
    uint32_t cached_bytes;   /* evicted, and on probation in the page cache */
    bool is_victim;
    struct history history;
};

/* In order of address. */
struct swap_units {
    struct swap_unit *list;
    size_t count;
};

uint64_t swap_unit_bytes(uint64_t capacity_bytes);

/* What has come back from swap files between two surveys. */
struct swap_returns {
    uint64_t read_bytes;
    uint64_t cached_bytes; /* these were on probation, so the disk had no part in it */
};

/* Carries what is known of the units `before` over to those of a new survey. */
struct swap_returns swap_policy_observe(struct replacement *policy, struct swap_units before,
                                        struct swap_units now);

/* A call has used the units that start in this range. Until it is over, they are the last to go. */
void swap_policy_note_use(const struct replacement *policy, struct swap_units units, uint64_t start,
                          uint64_t end, bool is_over);

/*
 * Marks victims that hold `wanted_bytes`, if there are such. Units in use go only to make up
 * `needed_bytes`. `order` has room for every unit, and the result says how many it was given.
 */
size_t swap_policy_choose(const struct replacement *policy, struct swap_units units,
                          uint64_t wanted_bytes, uint64_t needed_bytes, struct keyed *order);

void swap_policy_end_probation(struct swap_units units);

/*
 * Ends the last victims' probation, and gives one to the clean pages of the new victims, up to
 * `most_bytes`. Those that were chosen last get it first. `order` and `count` are from
 * swap_policy_choose(). Returns the bytes that got it.
 */
uint64_t swap_policy_grant_probation(struct swap_units units, const struct keyed *order,
                                     size_t count, uint64_t most_bytes);

/* For each victim that did leave. */
void swap_policy_evicted(struct replacement *policy, struct swap_unit *unit);

#endif
