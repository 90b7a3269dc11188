/*
 * How much a touch of swapped memory reads. The kernel's usual read is *narrow*, at most the disk's
 * read-ahead. A *wide* read takes two huge pages. That halves the wait of a sweep in either
 * direction, but scattered touches would waste nearly all of it. So reads are judged in *rounds*,
 * by how much of them the program used. A wide read maps more than is touched, which hides some
 * waste, so a spell of wide rounds always ends with a narrow one.
 *
 * Even a narrow read is mostly wasted on scattered touches. A mapping whose pages come back in
 * short runs is therefore read *by page*, until the runs grow long again or lie close together.
 */
#ifndef SPILLWAY_PLANNER_SWAP_READS_H
#define SPILLWAY_PLANNER_SWAP_READS_H

#include "planner/common/bytes.h"
#include "planner/swap/swap_policy.h"

#include <stdbool.h>

#define HUGE_PAGE_BYTES (2 * MIB)

/* It starts as all zeroes, which is narrow. */
struct swap_reads {
    bool is_wide;
    uint32_t rounds_left;   /* before it may change, unless a wide round is wasteful */
    uint32_t wide_rounds;   /* the length of the last wide spell, or 0 if that was wasteful */
    uint32_t narrow_rounds; /* the length of the wait after the last wasteful one */
    uint64_t read_bytes;    /* these two count the present round */
    uint64_t used_bytes;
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
