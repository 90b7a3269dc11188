/* What the rest of the shim tells a record by number. Append to each list, and never renumber. */
#ifndef SPILLWAY_RECORD_FORMAT_CODES_H
#define SPILLWAY_RECORD_FORMAT_CODES_H

#include <stdbool.h>
#include <stdint.h>

enum outcome {
    OUTCOME_SMALL, /* too small to plan for */
    OUTCOME_FITS,
    OUTCOME_BLOCKED,
    OUTCOME_GUARD_OFF,
    OUTCOME_NO_SAVING, /* over budget, but blocks would take no less */
    /* Fallbacks: forwarded whole because of ... */
    OUTCOME_BAD_ARGUMENT,
    OUTCOME_UNKNOWN_INTEGERS,
    OUTCOME_MISSING_KERNEL,
    OUTCOME_UNSUPPORTED_LAYOUT,
    OUTCOME_OVERLAPPING_OPERANDS,
    OUTCOME_NO_WORKSPACE,
    OUTCOME_ABSENT_RANKS,
    OUTCOME_COUNTED /* no fallback: the routine is never blocked */
};

static inline bool is_fallback(enum outcome outcome)
{
    return outcome >= OUTCOME_BAD_ARGUMENT && outcome != OUTCOME_COUNTED;
}

struct call_shape {
    uint16_t routine;
    uint64_t m, n, k;
    uint64_t flops;
    uint64_t operand_bytes;
};

/*
 * A row is all that a counter or a gauge needs in order to be stored, read and shown. Its text is
 * its key among the JSON's "counters", or NULL if it is not shown there.
 */
/* clang-format off */
#define COUNTERS(X)                                                                                \
    X(COUNTER_READ_BYTES, "read_bytes")           /* from spill files, by blocked calls */         \
    X(COUNTER_WRITTEN_BYTES, "written_bytes")     /* to them */                                    \
    X(COUNTER_EVICTED_BYTES, "evicted_bytes")                                                      \
    X(COUNTER_EVICTIONS, "evictions")                                                              \
    X(COUNTER_CACHE_HITS, "cache_hits")                                                            \
    X(COUNTER_CACHE_MISSES, "cache_misses")                                                        \
    X(COUNTER_CACHE_LOADED_BYTES, "cache_loaded_bytes")                                            \
    X(COUNTER_CACHE_AVOIDED_BYTES, "cache_avoided_bytes")                                          \
    X(COUNTER_THRASH_SWITCHES, "thrash_switches") /* regions taken off read-around */              \
    X(COUNTER_FULL_TRIED, "full_tried")           /* fitted nowhere, and went to the heap */       \
    X(COUNTER_FULL_REFUSED, "full_refused")                                                        \
    X(COUNTER_FORK_COPIED_BYTES, "fork_copied_bytes")                                              \
    X(COUNTER_SWAP_WRITTEN_BYTES, NULL)           /* set by record_swap() */                       \
    X(COUNTER_SWAP_EVICTED_BYTES, NULL)           /* set by record_swap() */                       \
    X(COUNTER_PAUSES, NULL)                       /* set by record_swap() */                       \
    X(COUNTER_PAUSED_NS, NULL)                    /* set by record_swap() */                       \
    X(COUNTER_BRAKED_NS, NULL)                    /* set by record_swap() */                       \
    X(COUNTER_WAITED_NS, NULL)                    /* set by record_swap() */

#define GAUGES(X)                                                                                  \
    X(GAUGE_SPILL_RESIDENT_BYTES, NULL)                                                            \
    X(GAUGE_PROMISED_BYTES, NULL)                                                                  \
    X(GAUGE_WORKSPACE_BYTES, NULL)                                                                 \
    X(GAUGE_CACHE_ENTRIES, "cache_entries")                                                        \
    X(GAUGE_LAST_MISS, NULL)               /* 1 more than an `enum miss_reason`; 0 if unknown */   \
    X(GAUGE_POOLS, NULL)                                                                           \
    X(GAUGE_POOL_FREE_BYTES, NULL)         /* of all pools together */                             \
    X(GAUGE_POOL_LARGEST_SPAN_BYTES, NULL) /* the longest free range in any one */                 \
    X(GAUGE_SWAPPED_BYTES, NULL)           /* set by record_swapped() */                           \
    X(GAUGE_PEAK_SWAPPED_BYTES, NULL)      /* set by record_swapped() */                           \
    X(GAUGE_AT_PEAK_SWAPPED_BYTES, NULL)   /* set by the record, when the process needs most */    \
    X(GAUGE_PAUSE_OBSTACLE, NULL)          /* set by record_pause_obstacle() */
/* clang-format on */

#define CODE_OF(code, key) code,
enum counter { COUNTERS(CODE_OF) COUNTER_COUNT };
enum gauge { GAUGES(CODE_OF) GAUGE_COUNT };
#undef CODE_OF

enum pause_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_OPTION,    /* pause=off or guard=off */
    OBSTACLE_PROCESSOR, /* not x86-64 */
    OBSTACLE_NO_HELPER, /* no process or thread could be started */
    OBSTACLE_PTRACE,    /* a debugger, seccomp, Yama or a change of user */
    OBSTACLE_PROC,      /* /proc lacks smaps or pagemap */
    OBSTACLE_MPI,       /* a rank may lack the write gate */
    OBSTACLE_DEVICE,    /* one that is open or mapped, such as an RDMA card or a GPU */
    OBSTACLE_PINNED_PAGES,
    OBSTACLE_ASYNC_IO, /* io_uring or AIO */
    OBSTACLE_DEEP_BINDING,
    OBSTACLE_RAW_RUNTIME,   /* Go, valgrind */
    OBSTACLE_DISK,          /* no folder, a full disk, or spill_limit */
    OBSTACLE_SANDBOX,       /* we withdrew before a seccomp filter */
    OBSTACLE_NAMESPACE,     /* dlmopen() */
    OBSTACLE_PAST_WRAPPERS, /* dlsym() gave out libc's own function */
    OBSTACLE_SHARER,        /* CLONE_VM, or /proc/PID/mem */
    OBSTACLE_MPI_INIT       /* it has not returned in a process that a launcher started */
};

/* The cause and the fix, a sentence each, on one line. */
const char *pause_obstacle_text(enum pause_obstacle obstacle);

#endif
