/* What the rest of the shim tells the record. Any thread may call; errno is left as it was. */
#ifndef SPILLWAY_RECORD_RECORD_H
#define SPILLWAY_RECORD_RECORD_H

#include "planner/blas_identity.h"
#include "planner/residency.h"
#include "planner/width.h"
#include "shim/os/touched.h"

#include <stdbool.h>
#include <stddef.h>

/* Before main, after settings_load(). */
void record_start(void);

/* Before each new thread. With two, a child might inherit the lock of a record that is half made.
 */
void record_before_thread(void);

/* Later, once the loader may be asked. `sees_allocations` if the program's malloc() is ours. */
void record_start_attribution(bool sees_allocations);

/* At exit() and _exit(): marks the end, and gives the stats. Later calls do nothing. */
void record_finish(int exit_status);

/* Around fork(). The child side neither allocates nor starts threads; record_resume() does. */
void record_before_fork(void);
void record_after_fork_in_parent(void);
void record_after_fork_in_child(void);
void record_resume(void);

/* Dispatches. */

/* The number for a plain routine name such as "dgemm". Takes a lock: keep the answer. */
uint16_t record_routine(const char *name);
void record_blas(const struct blas_identity *identity, const char *path);
void record_profile_note(const char *note);

/* Stored by value: append, never renumber. */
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

struct call_shape {
    uint16_t routine;
    uint64_t m, n, k;
    uint64_t flops;
    uint64_t operand_bytes;
};

/* How a planned call went. */
struct call_detail {
    uint64_t blocks;
    uint64_t widest_columns;
    uint64_t narrowest_columns;
    uint64_t tile_rows;
    uint64_t spilled_operand_bytes;
    uint64_t read_bytes;
    uint64_t written_bytes;
    struct width_plan plan; /* of the first block, or of the one with the worst shortfall */
};

/* A call in flight, on its caller's stack. The fields are the record's own. */
struct call_mark {
    void *ring;
    void *entry;
    uint64_t start_ns;
    void *tally;
    uint64_t sequence;
};

/*
 * For a `small` call these take no shared lock, make no system call and read the clock only for
 * a sample. A call may never end, since xerbla may not return. `detail` is NULL without a plan.
 */
void record_call_begin(struct call_mark *mark, const struct call_shape *shape, bool small);
void record_call_progress(struct call_mark *mark, double fraction_done);
void record_call_end(struct call_mark *mark, enum outcome outcome,
                     const struct call_detail *detail);

/* Allocations. */

enum residence { RESIDENCE_HEAP, RESIDENCE_SPILL };

/* The site of the calling stack. Unwinds, so never under a lock. Cheap when nothing records. */
uint32_t record_site_here(void);

/* Around the real dlclose(), which must not unmap a library while a thread reads its tables. */
void record_before_dlclose(void);
void record_after_dlclose(void);

/* The site that stands for the static arrays (.bss) of the module that holds `address`. */
uint32_t record_site_static(const void *address);

/* "solver+0x1a2b", for messages. Never under a lock. */
void record_site_name(uint32_t site, char *text, size_t text_bytes);

void record_allocated(uint32_t site, uint64_t bytes, enum residence residence);
void record_released(uint32_t site, uint64_t bytes, enum residence residence);

/* That much more, or less, of a site's allocations has not been seen in use. */
void record_untouched(uint32_t site, int64_t bytes, enum residence residence);

/* An allocation has failed. Reads the kernel's files, so never under a lock. */
void record_refused(uint32_t site, uint64_t bytes, bool has_tried_disk);

/* These two are for the sampler's thread. */
void record_survey_mappings(use_test *is_in_use);
void record_thread_stacks(uint64_t used_bytes);

/* The program has collected a child that a signal ended. Safe in a signal handler. */
void record_child_signal(int32_t pid, int signal);

/* The same for a child that exited, which its own record lacks if it did so without libc. */
void record_child_exit(int32_t pid, int status);

/* Looks for thrashing, and says so once. For our own threads, which may call as often as they like.
 */
void record_watch_for_thrashing(void);

/* Memory. Both enums are stored by value: append, never renumber. */

enum counter {
    COUNTER_READ_BYTES,    /* from spill files, by blocked calls */
    COUNTER_WRITTEN_BYTES, /* to them */
    COUNTER_EVICTED_BYTES,
    COUNTER_EVICTIONS,
    COUNTER_CACHE_HITS,
    COUNTER_CACHE_MISSES,
    COUNTER_CACHE_LOADED_BYTES,
    COUNTER_CACHE_AVOIDED_BYTES,
    COUNTER_THRASH_SWITCHES, /* regions taken off read-around */
    COUNTER_FULL_TRIED,      /* allocations that fitted nowhere and went to the heap */
    COUNTER_FULL_REFUSED,
    COUNTER_FORK_COPIED_BYTES,
    /* record_swap() sets these five. */
    COUNTER_SWAP_WRITTEN_BYTES,
    COUNTER_SWAP_EVICTED_BYTES,
    COUNTER_PAUSES,
    COUNTER_PAUSED_NS,
    COUNTER_BRAKED_NS,
    COUNTER_COUNT
};

enum gauge {
    GAUGE_SPILL_RESIDENT_BYTES,
    GAUGE_PROMISED_BYTES,
    GAUGE_WORKSPACE_BYTES,
    GAUGE_CACHE_ENTRIES,
    GAUGE_LAST_MISS, /* 1 more than an `enum miss_reason`; 0 if none is known */
    GAUGE_POOLS,
    GAUGE_POOL_FREE_BYTES,         /* of all pools together */
    GAUGE_POOL_LARGEST_SPAN_BYTES, /* the longest free range in any one */
    /* The record sets these four. */
    GAUGE_SWAPPED_BYTES,
    GAUGE_PEAK_SWAPPED_BYTES,
    GAUGE_AT_PEAK_SWAPPED_BYTES, /* when the process needed most */
    GAUGE_PAUSE_OBSTACLE,
    GAUGE_COUNT
};

void record_count(enum counter counter, uint64_t amount);
void record_gauge(enum gauge gauge, uint64_t value);
void record_miss_reason(enum miss_reason reason);

/*
 * With a record file, the sampler thread calls `refresh` to bring the gauge of promised bytes up to
 * date: while memory changes, and at most ten times a second. It holds no lock of the record's.
 * It returns false if it put the work off, and is then asked again.
 */
void record_before_samples(bool (*refresh)(void));

/*
 * It calls `survey` before every sample, to tell the record which memory has come into use. The
 * argument is the anonymous memory in the sample before.
 */
void record_set_survey(void (*survey)(uint64_t anonymous_bytes));

/* The budget as last read: it says which limit applies. Takes no lock. */
void record_budget(const struct budget *budget);
void record_spill_folder(const char *path);

/* The pause and the swap. */

/* Cumulative for this process. A forked child starts from zero, but for what it has mapped. */
struct swap_totals {
    uint64_t swapped_bytes; /* now mapped from swap files */
    uint64_t written_bytes; /* to swap files, so far */
    uint64_t evicted_bytes; /* taken out of RSS so far */
    uint64_t pauses;
    uint64_t paused_ns; /* all pauses */
    uint64_t braked_ns; /* the part spent waiting for the pager */
};

/*
 * Takes no lock. The kernel credits the helper's writes to this process only once the helper is
 * reaped, so samples add `written_bytes` to the kernel's count, and record_finish() does not.
 */
void record_swap(const struct swap_totals *totals);

/* For the helper, since a reading must not find memory in neither RSS nor swap. Takes no lock. */
void record_swapped(uint64_t bytes);

/* That much more, or less, is frozen. It counts as a spilled allocation, and not as swapped too. */
void record_frozen(int64_t bytes);

/* Stored by value: append, never renumber. */
enum pause_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_OPTION,    /* pause=off or guard=off */
    OBSTACLE_PROCESSOR, /* not x86-64 */
    OBSTACLE_NO_HELPER, /* no process or thread could be started */
    OBSTACLE_PTRACE,    /* a debugger, seccomp, Yama or a change of user */
    OBSTACLE_PROC,      /* /proc lacks smaps or pagemap */
    OBSTACLE_MPI,
    OBSTACLE_DEVICE, /* an RDMA or GPU library */
    OBSTACLE_PINNED_PAGES,
    OBSTACLE_ASYNC_IO, /* io_uring or AIO */
    OBSTACLE_DEEP_BINDING,
    OBSTACLE_RAW_RUNTIME,   /* Go, valgrind */
    OBSTACLE_DISK,          /* no folder, a full disk, or spill_limit */
    OBSTACLE_SANDBOX,       /* we withdrew before a seccomp filter */
    OBSTACLE_NAMESPACE,     /* dlmopen() */
    OBSTACLE_PAST_WRAPPERS, /* dlsym() gave out libc's own function */
    OBSTACLE_SHARER         /* CLONE_VM, or /proc/PID/mem */
};

/* What now prevents a pause that the job needs. OBSTACLE_NONE clears it. Takes no lock. */
void record_pause_obstacle(enum pause_obstacle obstacle);

/* The cause and the fix, a sentence each, on one line. */
const char *pause_obstacle_text(enum pause_obstacle obstacle);

#endif
