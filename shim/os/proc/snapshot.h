/*
 * What the kernel says about this process's memory and its limits. Nothing here allocates, and
 * no descriptor stays open. A value that could not be read is UNBOUNDED, never an error or zero.
 */
#ifndef SPILLWAY_OS_SNAPSHOT_H
#define SPILLWAY_OS_SNAPSHOT_H

#include "planner/budget/budget.h"

struct snapshot {
    uint64_t rss_bytes;
    uint64_t rss_anonymous_bytes;
    uint64_t peak_rss_bytes;
    uint64_t pinned_bytes; /* registered with a device, or with io_uring */
    uint64_t system_total_bytes;
    uint64_t system_available_bytes;
    uint64_t cgroup_limit_bytes;     /* of the cgroup with the tightest allowance */
    uint64_t cgroup_available_bytes; /* clean page cache counts as available */
    uint64_t cgroup_dirty_bytes;     /* dirty or under writeback there; 0 if unknown */
    uint64_t cgroup_oom_kills;
    uint64_t available_bytes; /* the smaller of system and cgroup */
    enum headroom_source source;
    uint64_t data_limit_bytes; /* RLIMIT_DATA */
    uint64_t data_used_bytes;
    uint64_t address_limit_bytes; /* RLIMIT_AS */
    uint64_t address_used_bytes;
    uint64_t cgroup_id; /* names the outermost cgroup with the least limit; 0 without one */
};

/* Reads /proc and the cgroup files that it leads to. Any thread may call. */
void snapshot_take(struct snapshot *snapshot);

/* Only the limit of the cgroup, which costs less. Not for a thread of ours. */
uint64_t snapshot_cgroup_limit_bytes(void);

/*
 * For tests: a folder that snapshot_take() reads in place of "/". What that tree lacks of proc/self
 * is still read live. Without the variable, the root is "".
 */
#define SNAPSHOT_ROOT_VARIABLE "SPILLWAY_PROC_ROOT"
const char *snapshot_root(void);

#endif
