/* Divides a process's memory at one moment among those who held it. Nothing here allocates. */
#ifndef SPILLWAY_RECORD_FORMAT_ACCOUNT_H
#define SPILLWAY_RECORD_FORMAT_ACCOUNT_H

#include "planner/common/durations.h"
#include "shim/record/format/contents.h"

/*
 * A program can touch about this much between two samples. So up to this much of an allocation
 * that is this young counts as touched, although nobody has seen that yet.
 */
#define FRESH_BYTES (64 * MIB)
#define FRESH_NS (200 * MILLISECOND_NS)

enum moment { AT_PEAK, AT_END };

struct account {
    enum moment moment;
    uint64_t time_ns;
    /* The holders add up to RSS, once `away_bytes` and `unseen_bytes` are taken off. */
    uint64_t large_bytes;     /* in large allocations, and touched */
    uint64_t estimated_bytes; /* in small allocations and mappings that have a site */
    uint64_t other_bytes;     /* the rest of the anonymous memory */
    uint64_t stack_bytes, code_bytes, file_bytes, shared_memory_bytes, workspace_bytes;
    uint64_t away_bytes;   /* spilled or swapped, and not in memory */
    uint64_t unseen_bytes; /* taken to be touched, but not in the last sample */
    uint64_t rss_bytes;

    uint64_t untouched_bytes; /* in large allocations, which counts in none of the above */
    uint64_t sampled_bytes;   /* what the estimates came to before they were made to fit */
};

struct account account_at(const struct record_base *base, enum moment moment);

/* What the account charges to a site. Its `untouched_bytes` are those that were left out. */
struct holding account_site(const struct record_base *base, const struct account *account,
                            const struct stored_site *site);

/* The memory that the process needs in order to run with nothing on disk. */
uint64_t base_need_bytes(const struct record_base *base);

/* Without a timeline, the need is only a bound, since some pages count both in RSS and on disk. */
bool base_need_is_bound(const struct record_base *base);

#endif
