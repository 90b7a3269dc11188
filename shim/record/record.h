/* What the rest of the shim tells the record. Any thread may call; errno is left as it was. */
#ifndef SPILLWAY_RECORD_RECORD_H
#define SPILLWAY_RECORD_RECORD_H

#include "planner/blocking/blas_identity.h"
#include "planner/blocking/width.h"
#include "planner/pools/residency.h"
#include "shim/os/memory/touched.h"
#include "shim/record/format/codes.h"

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

/* For the sampler's thread. */
void record_survey_mappings(use_test *is_in_use);
void record_thread_stacks(uint64_t used_bytes);

/* The program has collected a child that a signal ended. Safe in a signal handler. */
void record_child_signal(int32_t pid, int signal);

/* The same for a child that exited, which its own record lacks if it did so without libc. */
void record_child_exit(int32_t pid, int status);

/* Looks for thrashing, and says so once. For our own threads, which may call as often as they like.
 */
void record_watch_for_thrashing(void);

/* Memory. */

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

/* For the helper, since a sample must not find memory in neither RSS nor swap. Takes no lock. */
void record_swapped(uint64_t bytes);

/* That much more, or less, is frozen. It counts as a spilled allocation, and not as swapped too. */
void record_frozen(int64_t bytes);

/* What now prevents a pause that the job needs. OBSTACLE_NONE clears it. Takes no lock. */
void record_pause_obstacle(enum pause_obstacle obstacle);

#endif
