/*
 * The decisions of the swap's helper (shim/swap/helper): which units leave, what stays cached, and
 * how much a touch reads. These are pure functions, which make no system call and read no clock.
 * The caller owns all state, and any thread may call them.
 */
#ifndef SPILLWAY_PLANNER_SWAP_SWAP_H
#define SPILLWAY_PLANNER_SWAP_SWAP_H

#include "planner/paging/paging.h"

/* ---- swap_policy.c ---- */
/*
 * The swap's table of units. Each survey lists afresh what is resident in the program's own memory,
 * and this carries each unit's history over, for the replacement policy to choose victims by.
 */

struct swap_unit {
    uint64_t start;
    struct history history; /* this is kept from one survey to the next */
    /* What a survey finds. */
    uint32_t resident_bytes;
    uint32_t runs; /* of neighbouring pages, among the resident ones */
    /* Of pages mapped from swap files: resident and unchanged, resident and changed, or out. */
    uint32_t clean_bytes;
    uint32_t changed_bytes;
    uint32_t absent_bytes;
    /* What the surveys show together. */
    uint32_t grown_bytes;    /* since the survey before */
    uint32_t returned_bytes; /* since the size of reads was last chosen */
    uint32_t cached_bytes;   /* absent, but in the page cache; measured if `may_have_cache` */
    uint32_t stale_bytes;    /* cached originals of pages that have changed */
    /* From a survey. */
    bool is_swapped;       /* some of it is mapped from a swap file */
    bool reads_huge_pages; /* a touch would bring a huge page into the page cache */
    bool is_shared;        /* with a forked process, so evicting it frees nothing yet */
    bool is_barred;        /* it can't be evicted now */
    bool is_in_use;        /* by a call that is running */
    /* From its past. */
    bool has_huge_pages;
    bool is_on_probation; /* it was evicted, and its pages stayed cached */
    bool is_near_arrival; /* pages have just arrived in it, or in a neighbour */
    bool may_have_cache;
    /* The policy's choices. */
    bool is_victim;
    bool drops_cache;
    bool drops_stale; /* and keeps the rest of its cache */
};

/* In order of address. */
struct swap_units {
    struct swap_unit *list;
    size_t count;
};

uint64_t swap_unit_bytes(uint64_t capacity_bytes);

/*
 * Carries what is known of the units `before` over to those of a new survey. Returns the bytes that
 * have come back from the disk in between.
 */
uint64_t swap_policy_observe(struct replacement *policy, struct swap_units before,
                             struct swap_units now);

/* A huge page leaves the cache whole or not at all, so one mapped page keeps all the others. */
static inline bool swap_unit_is_stuck(const struct swap_unit *unit)
{
    return unit->has_huge_pages && unit->clean_bytes > 0;
}

/* What it has in the page cache and does not map, as far as that is known. */
static inline uint64_t swap_unit_unmapped_bytes(const struct swap_unit *unit)
{
    return unit->cached_bytes + (swap_unit_is_stuck(unit) ? unit->changed_bytes : 0);
}

/* The cache that other memory must make room for: what is stuck, or where the program works. */
uint64_t swap_policy_needed_cache_bytes(const struct replacement *policy, struct swap_units units);

/* A call has used the units that start in this range. Until it is over, they are the last to go. */
void swap_policy_note_use(const struct replacement *policy, struct swap_units units, uint64_t start,
                          uint64_t end, bool is_over);

/*
 * Marks victims that hold `wanted_bytes`, if there are such. Units in use go only to make up
 * `needed_bytes`. `order` has room for every unit, and the result says how many it was given.
 */
size_t swap_policy_choose(const struct replacement *policy, struct swap_units units,
                          uint64_t wanted_bytes, uint64_t needed_bytes, struct keyed *order);

/*
 * Chooses at most `most_bytes` that stay cached, and sets `drops_cache` for the rest. What was read
 * ahead of the program comes first, and then the victims that were chosen last. `order` and `count`
 * are from swap_policy_choose(), if there was a choice.
 */
void swap_policy_keep_cache(const struct replacement *policy, struct swap_units units,
                            const struct keyed *order, size_t count, uint64_t most_bytes);

/* For each victim that did leave. */
void swap_policy_evicted(struct replacement *policy, struct swap_unit *unit);

/* ---- swap_reads.c ---- */
/*
 * How much a touch of swapped memory reads. The kernel's usual read is *narrow*, at most the disk's
 * read-ahead. A *wide* read takes two huge pages. That halves the wait of a sweep in either
 * direction, but scattered touches would use almost none of it. So reads are judged in *rounds*,
 * by how much of them the program used. A wide read maps more than is touched, which hides some of
 * the loss, so a spell of wide rounds always ends with a narrow one.
 *
 * Even a narrow read is mostly wasted on scattered touches. A mapping whose pages come back in
 * short runs is therefore read *by page*, until the runs grow long again or lie close together.
 */

#define HUGE_PAGE_BYTES (2 * MIB)

/* It starts as all zeroes, which is narrow. */
struct swap_reads {
    bool is_wide;
    uint32_t rounds_left;   /* before it may change, unless a wide round is wasteful */
    uint32_t wide_rounds;   /* the length of the last wide spell, or 0 if that was wasteful */
    uint32_t narrow_rounds; /* the length of the wait after the last wasteful one */
    uint64_t read_bytes;    /* in the present round */
    uint64_t used_bytes;    /* of those */
};

/* Whether there is room enough for wide reads ever to be used. */
bool swap_reads_can_be_wide(uint64_t capacity_bytes);

/* Since the last call, the disk has given `read_bytes`, and `used_bytes` came back into RSS. */
void swap_reads_observe(struct swap_reads *reads, uint64_t capacity_bytes, uint64_t read_bytes,
                        uint64_t used_bytes);

/* What is resident in those units of one mapping that pages have lately come back to. */
struct returns {
    uint64_t unit_bytes; /* their whole size */
    uint64_t returned_bytes;
    uint64_t resident_bytes;
    uint64_t runs;         /* of neighbouring pages */
    uint64_t open_runs;    /* those in units that still lack many pages */
    uint64_t cached_bytes; /* read around them, and not mapped */
};

void returns_add(struct returns *returns, const struct swap_unit *unit, uint64_t unit_bytes);

/* Whether all mappings together have too many open runs for there to be room around each. */
bool swap_reads_is_crowded(struct returns all, uint64_t capacity_bytes);

/* Whether that shows already, in what the kernel has read around them. */
bool swap_reads_overflows(struct returns all, uint64_t capacity_bytes);

/* Whether that mapping is to read single pages from now on, whatever the others do. */
bool swap_reads_is_by_page(bool was_by_page, struct returns returns);

#endif
