/*
 * Writes the record while the program runs. This folder owns the record's memory and its sampling
 * thread. Any thread may call the record_*() functions, which leave errno as it was. The record's
 * lock comes after all others, so a figure may be reported under any of them. Finding a site or
 * beginning a call may create the file, and so is never done under a lock.
 */
#ifndef SPILLWAY_RECORD_RECORD_H
#define SPILLWAY_RECORD_RECORD_H

#include "planner/pools/pools.h"
#include "shim/os/memory/memory.h"
#include "shim/os/proc/proc.h"
#include "shim/record/format/format.h"

#include <limits.h>
#include <stdatomic.h>

/* ---- record.c ---- */

/* Before main, after settings_load(). */
void record_start(void);

/* Before each new thread. With two, a child might inherit the lock of a half-made record. */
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

/* ---- BLAS calls ---- */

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
 * Recording a `small` call takes no shared lock, makes no system call and reads the clock only for
 * a sample. A call may never end, since xerbla may not return. `detail` is NULL without a plan.
 */
void record_call_begin(struct call_mark *mark, const struct call_shape *shape, bool small);
void record_call_progress(struct call_mark *mark, double fraction_done);
void record_call_end(struct call_mark *mark, enum outcome outcome,
                     const struct call_detail *detail);

/* ---- allocations ---- */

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

/* That much of it has just been seen in use for the first time. */
void record_filled(uint32_t site, uint64_t bytes, enum residence residence);

/* An allocation has failed. Reads the kernel's files, so never under a lock. */
void record_refused(uint32_t site, uint64_t bytes, bool has_tried_disk);

/* For the sampler's thread. */
void record_survey_mappings(use_test *is_in_use);
void record_thread_stacks(uint64_t used_bytes);

/* ---- children ---- */

/* The program has collected a child that a signal ended. Safe in a signal handler. */
void record_child_signal(int32_t pid, int signal);

/* The same for a child that exited, which its own record lacks if it did so without libc. */
void record_child_exit(int32_t pid, int status);

/* ---- memory ---- */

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
 * The sampler thread calls `survey` before every sample, to tell the record which memory has come
 * into use. The argument is the anonymous memory in the sample before.
 */
void record_set_survey(void (*survey)(uint64_t anonymous_bytes));

struct sampler_hooks {
    /* On the program's thread, as the sampler starts where `spillway limit` can reach it. */
    void (*prepare_for_limit)(void);
    /* On the sampler's, by when own_limits() is fresh. It says whether RSS has grown. */
    void (*after_sample)(bool has_grown);
};

/* Before record_start(). */
void record_set_hooks(struct sampler_hooks hooks);

/* Where the pager and the helper count what leaves memory and comes back. */
struct refaults *record_refaults(void);

/* Adds to the curve, looks for thrashing, and says so once. Only our own threads call it, as often
 * as they like. */
void record_watch_for_thrashing(void);

/* The budget as last read: it says which limit applies. Takes no lock. */
void record_budget(const struct budget *budget);
void record_spill_folder(const char *path);

/* ---- fullest.c ---- */
/* These take no lock, since a pause or a fork that holds one may be waiting for their caller. */

/* What the process and its job hold now. For one thread at a time. */
void record_fullness(const struct stored_fullest *own, const struct stored_fullest *job);

/* True once each time that shared memory has grown much. The caller then gives its name. */
bool record_wants_shared_memory_name(void);
void record_shared_memory_name(const char *name);

/* ---- the pause and the swap ---- */

/* Cumulative for this process. A forked child starts from zero, but for what it has mapped. */
struct swap_totals {
    uint64_t swapped_bytes; /* now mapped from swap files */
    uint64_t written_bytes; /* to swap files, so far */
    uint64_t evicted_bytes; /* taken out of RSS so far */
    uint64_t pauses;
    uint64_t paused_ns; /* all pauses */
    uint64_t braked_ns; /* the part spent waiting for the pager */
    uint64_t waited_ns; /* for its turn, which is not part of that */
};

/*
 * Takes no lock. The kernel credits the helper's writes to this process only once the helper is
 * reaped, so samples add `written_bytes` to the kernel's count, and record_finish() does not.
 */
void record_swap(const struct swap_totals *totals);

/* For the helper, since a sample must not find memory in neither RSS nor swap. Takes no lock. */
void record_swapped(uint64_t bytes);

/* For the helper, in a pause: all that is anonymous or swapped, counted once. Takes no lock. */
void record_private_data(uint64_t bytes);

/* That much more, or less, is frozen. It counts as a spilled allocation, and not as swapped too. */
void record_frozen(int64_t bytes);

/* What now prevents a pause that the job needs. OBSTACLE_NONE clears it. Takes no lock. */
void record_pause_obstacle(enum pause_obstacle obstacle);

/* ---- attribution.c ---- */
/*
 * Finds the site of a small allocation or a mapping. Unlike a large allocation, these are made
 * from everywhere: inside the loader, the unwinder and other allocators, on tiny stacks, and in the
 * handlers of crashes. So this does only what is safe where it is called.
 */

/* The program has installed a seccomp filter, which may kill it for a system call of ours. */
void attribution_stop(void);
bool attribution_is_stopped(void);

/* Records that a small allocation or a mapping has failed for lack of memory. */
void attribution_refused(enum site_kind kind, const void *caller, uint64_t bytes);

/* ---- rings.c ---- */

/* A plain pointer with no destructor, so that it still works while the thread's own run. */
extern _Thread_local struct stored_ring *own_ring;

/* ---- store.c ---- */
/*
 * Where this process's record lives: a shared mapping of the record file, or of anonymous memory.
 * Neither counts against RLIMIT_DATA, and neither is resident until it is touched.
 */

struct store {
    struct record_base *base; /* NULL while nothing records */
    /* The base is mapped at its first use. Most of a job's processes end without one. */
    _Atomic bool is_due;
    uint64_t origin_ns; /* the clock when the record began */
    bool logs_calls;
    /* Set with `base`. The kernel zeroes it in every child, even one that runs no fork handlers. */
    bool *is_ours;
    pid_t pid;
    struct descriptor file;
    uint32_t ring_count;
    /* There is a file, or one is made when it is due. Only then is memory sampled. */
    bool wants_file;
    /*
     * Sampling takes the lock in any malloc() or munmap(). Its holder then takes no signal, since a
     * garbage collector's handler would keep it until every other thread had stopped too.
     */
    _Atomic bool blocks_signals;
    /* The arrays come last, so that a small process touches only one page. */
    char path[PATH_MAX]; /* empty without a file */
    struct stored_ring *rings[RECORD_RINGS];
};

extern struct store store __attribute__((visibility("hidden")));

/* Makes what was written so far visible before a count that a reader goes by. */
#define STORE_PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/* Sets `base` if that is due, unless there is no memory for one. It is safe in a signal handler. */
void store_open(void);

static inline bool store_is_open(void)
{
    if (UNLIKELY(store.is_due))
        store_open();
    return store.base && *store.is_ours;
}

/* ---- calls.c ---- */
/* What every small call does to the record. It is inline because nanoseconds count here. */

enum {
    /* The first calls of a shape pay for cold caches, so they don't stand for the others. */
    FIRST_CALLS = 4,
    SAMPLE_PERIOD = 64,
    /* From here on, reading the clock is under 1% of a call. */
    ALWAYS_TIMED_FLOPS = 1 << 20,
    /* Only in a call's mark, never in its entry. */
    MARK_SAMPLED = 1
};

/* This, like sample_is_due(), is asked before the call is counted. */
static inline bool must_be_timed(const struct stored_tally *tally, const struct call_shape *shape)
{
    return shape->flops >= ALWAYS_TIMED_FLOPS || tally->calls < FIRST_CALLS || store.logs_calls;
}

static inline bool sample_is_due(const struct stored_tally *tally)
{
    return tally->calls % SAMPLE_PERIOD == FIRST_CALLS;
}

/* Begins an entry that is not timed. */
static inline void call_open(struct stored_ring *ring, struct stored_tally *tally,
                             struct call_mark *mark, const struct call_shape *shape)
{
    const uint64_t sequence = ring->head;
    tally->calls++;
    struct stored_entry *entry = &ring->entries[sequence % RECORD_ENTRIES];
    STORE_PUBLISH(entry->state, ENTRY_EMPTY);
    STORE_PUBLISH(ring->head, sequence + 1);
    atomic_signal_fence(memory_order_seq_cst);
    entry->m = shape->m;
    entry->n = shape->n;
    entry->k = shape->k;
    entry->flops = shape->flops;
    entry->operand_bytes = shape->operand_bytes;
    entry->start_ns = ring->last_timed_ns;
    entry->duration_ns = 0;
    entry->blocks = 1;
    entry->routine = (uint8_t)shape->routine;
    entry->outcome = OUTCOME_SMALL;
    entry->flags = 0;
    STORE_PUBLISH(entry->state, ENTRY_RUNNING);
    /* By its turn an entry has left the cache, and the BLAS's first lock would wait for it. */
    __builtin_prefetch(&ring->entries[(sequence + 2) % RECORD_ENTRIES], 1);
    *mark = (struct call_mark){ring, entry, 0, tally, sequence};
}

static inline bool ring_is_ready(const struct stored_ring *ring)
{
    return ring && *store.is_ours &&
           ring->epoch == __atomic_load_n(&store.base->start.epoch, __ATOMIC_RELAXED);
}

/* Not so in a child that was forked during the call, or once later calls have taken its entry. */
static inline bool call_is_current(const struct call_mark *mark)
{
    const struct stored_ring *ring = mark->ring;
    return ring && ring == own_ring && ring->head - 1 - mark->sequence < RECORD_ENTRIES;
}

static inline void call_close(const struct call_mark *mark)
{
    struct stored_entry *entry = mark->entry;
    struct stored_tally *tally = mark->tally;
    tally->flops += entry->flops;
    tally->operand_bytes += entry->operand_bytes;
    STORE_PUBLISH(entry->state, ENTRY_DONE);
}

/*
 * With record_untimed_end(), does what record_call_begin() and record_call_end() do for
 * OUTCOME_SMALL. False if the call needs those, since it has to be timed or the ring is not ready.
 */
static inline bool record_untimed_begin(struct call_mark *mark, struct call_shape shape)
{
    struct stored_ring *ring = own_ring;
    *mark = (struct call_mark){0};
    if (UNLIKELY(!ring_is_ready(ring)))
        return !store_is_open();
    struct stored_tally *tally = tally_set(&ring->totals, &shape);
    if (UNLIKELY(!tally_is_for(tally, &shape))) {
        const struct call_shape copy = shape; /* so that the shape itself can stay in registers */
        tally = tally_search(&ring->totals, &copy);
    }
    if (UNLIKELY(must_be_timed(tally, &shape) || sample_is_due(tally)))
        return false;
    call_open(ring, tally, mark, &shape);
    return true;
}

static inline void record_untimed_end(const struct call_mark *mark)
{
    if (!UNLIKELY(!call_is_current(mark)))
        call_close(mark);
}

/* ---- file.c ---- */

/* True if the process that writes this record still does. */
bool file_is_live(int fd, const struct record_start *start, int32_t pid);

/* ---- mappings.c ---- */
/* Attributes the anonymous memory that the program maps for itself, as far as it touches it. */

/* After mmap() or mremap() has made a writable anonymous mapping. */
void mappings_add(const void *start, size_t bytes, const void *caller);

/* Before the range is unmapped, moved or mapped over. True if any of it was attributed. */
bool mappings_forget(const void *start, size_t bytes);

/* ---- process.c ---- */
/* Nothing here allocates or takes a lock. */

static inline uint64_t unix_now_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

/* Each leaves "" or 0 for what it can't tell. */
void read_boot_id(char id[40]);
uint64_t folder_inode_of(const char *file);

/* ---- live_limits.c ---- */
/* The options `limit` and `job_limit`, which `spillway limit` can change while the job runs. */

struct own_limits {
    uint64_t each_bytes, job_bytes;
};

/* As of the last refresh. It takes no lock, and makes no system call. */
struct own_limits own_limits(void);

/* Under `spillway run` this takes one system call, and no descriptor. */
struct own_limits own_limits_refresh(void);

/* The text of NOTE_OF_LIMITS: both numbers, with 0 for one that has not been changed. */
struct own_limits own_limits_parse(const char *text);

/* ---- run_notes.c ---- */
/*
 * What a process and the `spillway run` above it tell each other. Each note is a symbolic link in
 * the run's folder, which takes one system call and no descriptor to make.
 */

/* Followed by a number below MOST_HANDED_SUMMARIES. It points to a record. */
#define NOTE_OF_SUMMARY ".summary-"
/* Followed by a process id. It reads as the number of the signal that ended that process. */
#define NOTE_OF_SIGNAL ".signal-"
/* Followed by the id of a process that left its record open. It reads as its exit status. */
#define NOTE_OF_EXIT ".exit-"
/* From `spillway limit`, which replaces it whole. */
#define NOTE_OF_LIMITS ".limits"

/* Says that a kill is near, unless another process of the run has. For a thread of ours. */
void record_warn_of_kill(const char *words);

/* ---- unwind.c ---- */

/* Whether the stack can be followed to its end, and has no signal's frame. It needs no record. */
bool unwind_rules_out_handler(void);

/* ---- small_blocks.c ---- */
/*
 * Attributes small allocations by sampling bytes. Each thread counts down the bytes that it
 * allocates, and the block in which the count runs out is a *sample*: it stands for all the bytes
 * of one interval, until it is freed. The inline tests here are all that other blocks pay.
 */

enum {
    /* Added to each block's size, so that even the tiniest count for about what they take. */
    BLOCK_CHARGE_BYTES = 16,
    SAMPLE_SLOT_BITS = 18
};

extern _Thread_local int64_t bytes_until_due __attribute__((visibility("hidden")));
/* For each slot, 0 if no live sample has it. The mask is 0 until there has been a sample. */
extern _Atomic uint8_t sample_tags[1U << SAMPLE_SLOT_BITS] __attribute__((visibility("hidden")));
extern _Atomic size_t sample_slot_mask __attribute__((visibility("hidden")));

/* Before a small allocation. If true, its result goes to small_block_allocated(). */
static inline bool small_block_is_due(size_t bytes)
{
    bytes_until_due -= (int64_t)bytes + BLOCK_CHARGE_BYTES;
    return UNLIKELY(bytes_until_due < 0);
}

/* Neighbouring blocks have neighbouring slots, so that free() seldom misses the cache for them. */
static inline size_t sample_slot(const void *block)
{
    return ((uintptr_t)block >> 4 ^ (uintptr_t)block >> (4 + SAMPLE_SLOT_BITS)) &
           atomic_load_explicit(&sample_slot_mask, memory_order_relaxed);
}

/* Before a block is freed or resized. If true, it goes to small_block_forget(). */
static inline bool small_block_may_be_sample(const void *block)
{
    return atomic_load_explicit(&sample_tags[sample_slot(block)], memory_order_relaxed) != 0;
}

/* `block` is NULL if the heap refused. `caller` is the call's return address. Returns `block`. */
void *small_block_allocated(void *block, size_t bytes, const void *caller);
void small_block_forget(const void *block);

/* ---- stack_reader.c ---- */

/* Whether the address is on the stack that this thread started with. */
bool is_on_own_stack(uintptr_t sp);

/* ---- withdrawn.c ---- */
/* The record of a process from which we withdraw (shim/entry/withdrawal.c). */

/* Finishes the record, and writes or hands over its summary, while that can still be done. */
void record_withdraw(void);

/* After the withdrawal, with no system call. */
void record_exit_after_withdrawal(int exit_status);
void record_after_withdrawn_fork_in_child(void);

#endif
