/*
 * The live budget: readings of the limits, the table of large allocations, calls' leases, and
 * sharing a limit with other processes. This folder owns those and their locks. Anything that may
 * take a reading opens files in /proc, and can wait for another thread that is taking one. The
 * helper may call only what says that it takes no lock.
 */
#ifndef SPILLWAY_BUDGET_BUDGET_H
#define SPILLWAY_BUDGET_BUDGET_H

#include "planner/placement/placement.h"
#include "shim/os/os.h"
#include "shim/record/record.h"

/* ---- budget.c ---- */
/* The planner's arithmetic, fed with readings, grants and leases. */

struct admission {
    struct budget budget;
    struct placement placement;
    struct snapshot snapshot;
    uint64_t data_room_bytes;
};

struct heap_growth {
    uint64_t bytes;
    uint64_t data_credit_bytes; /* of those, what counts against RLIMIT_DATA already */
    uint64_t block_bytes;       /* the whole block, if it is one that grows */
    uint64_t disk_bytes;        /* the most that could be swapped */
};

/*
 * If the bytes fit, they count from now until budget_settle(), which the caller calls once the
 * allocation is in the table, or has failed. May ask the loader, so never under a lock.
 */
struct admission budget_admit(struct heap_growth growth);
void budget_settle(uint64_t admitted_bytes);
void budget_heap_freed(void);

/* Something went to disk: neighbours should now count on us to want our share. */
void budget_spilled(void);

/* Anonymous workspace is both leased and resident, and must count once. Takes no lock. */
void budget_workspace_changed(int64_t bytes);

/* For the governor. Neither takes a lock. */
struct window budget_window(void);
uint64_t budget_leased_bytes(void);

/* All the memory that can be swapped, resident or not, by the last reading. */
uint64_t budget_swappable_bytes(void);

/* How near a limit that kills is, by the last reading. */
struct last_room {
    uint64_t stuck_bytes;         /* resident, and can go to no disk */
    uint64_t unplaced_bytes;      /* of those, what is not in large allocations */
    uint64_t shared_memory_bytes; /* of those in turn */
    uint64_t left_bytes;          /* what the cgroup or the machine allows beside them */
    bool is_cgroup;
    bool can_swap;
};

struct last_room budget_last_room(void);

/* Reads the limits again if the last reading is old. True if the promised bytes are now exact. */
bool budget_refresh(void);

/* Reads them again in any case, and posts our claim. */
void budget_renew(void);

/*
 * A share of a limit counts on the neighbours as they were, and a job's processes often grow
 * together. So growth outdates a reading, as time does. True if this RSS has just done so, and
 * budget_refresh() should be called. The helper may call this one.
 */
bool budget_note_rss(uint64_t rss_bytes);

/* Whether the last reading counted any pinned pages. Takes no lock. */
bool budget_saw_pinned_pages(void);

/* How much of the mapped files in RSS is not spilled memory. */
void budget_set_other_file_bytes(uint64_t bytes);
uint64_t budget_other_file_bytes(void);

/* Cached pages can't be told from mapped ones just now: stop caching them for a while. */
void budget_distrust_page_cache(void);

/* For fork(), in this order. leases_before_fork() comes once the readings have stopped. */
void budget_stop_readings(void);
void budget_before_fork(void);
void budget_after_fork(bool in_child);

/* ---- spilled.c ---- */
/* Spilled memory as the budget sees it: what one allocation has, and how much there is in all. */

/* A piece of a spill file's mapping. */
struct region {
    char *start; /* a multiple of the page size */
    uint64_t bytes;
    uint32_t pool; /* its number */
    bool zeroed;
    bool is_overlaid; /* on a block of the heap, of which it has the whole pages */
};

/* The bytes of all live regions, and of freed ones that are kept for reuse. Takes no lock. */
uint64_t spilled_total_bytes(void);

void spilled_total_add(uint64_t bytes);
void spilled_total_subtract(uint64_t bytes);

/* ---- allocation_table.c ---- */
/* The table of large allocations, by address. A look-up hardly ever takes a lock. */

#define ALLOCATION_BUCKET_BITS 12

struct allocation {
    char *start;
    uint64_t bytes;       /* as asked for, with any room to grow that realloc() added */
    struct region region; /* empty for one on the heap */
    uint32_t site;
    /* allocation_table_find() leaves `touched` and `used` empty. */
    struct touched touched; /* of a block on the heap, what was resident at the last survey */
    struct touched used;    /* the most that the record has been told is in use, wherever it lies */
};

struct allocation_node;
extern struct allocation_node *_Atomic allocation_buckets[1U << ALLOCATION_BUCKET_BITS]
    __attribute__((visibility("hidden")));

static inline size_t allocation_bucket(const void *start)
{
    return (size_t)(((uintptr_t)start * UINT64_C(0x9e3779b97f4a7c15)) >>
                    (64 - ALLOCATION_BUCKET_BITS));
}

static inline enum residence residence_of(const struct allocation *allocation)
{
    return allocation->region.start ? RESIDENCE_SPILL : RESIDENCE_HEAP;
}

/* All that most calls of free() pay. */
static inline bool allocation_table_may_hold(const void *start)
{
    return atomic_load_explicit(&allocation_buckets[allocation_bucket(start)],
                                memory_order_relaxed) != NULL;
}

/* Only for the thread that owns `start`, as the caller of free() or realloc() does. */
bool allocation_table_find(const void *start, struct allocation *found);

/* False if the table can't grow. */
bool allocation_table_add(const struct allocation *allocation);
bool allocation_table_remove(const void *start, struct allocation *removed);

struct heap_totals {
    uint64_t granted_bytes;
    uint64_t promised_bytes; /* granted, but not yet resident */
};

/* Takes no lock. Pages that were touched since the last survey still count as promised. */
struct heap_totals allocation_table_totals(void);

/* Copies out those in one bucket that are not yet known to be all in use. Returns how many. */
size_t allocation_table_unused(size_t bucket, struct allocation *found, size_t most);

/*
 * Raises what is in use of an allocation that is still in the table, and tells the record. Returns
 * what it was before.
 */
struct touched allocation_table_note_use(const struct allocation *allocation, struct touched used);

/* Under the lock: visits the blocks that lie on the heap. */
void allocation_table_visit_heap(void (*visit)(const struct allocation *allocation, void *context),
                                 void *context);

/* Under the lock: one of those has been given a region. The record is told too. */
void allocation_table_note_overlay(const struct allocation *allocation);

/* For fork(). Taken after the budget's lock. */
void allocation_table_lock(void);
void allocation_table_unlock(void);

/* ---- budget_text.c ---- */
/* A plan's arithmetic in words, with the values that were really used. Nothing here allocates. */

/* "1.2 GiB usable = 1.9 GiB headroom (cgroup) - 243.2 MiB reserve - ...", with no newline. */
void describe_budget(struct text *text, const struct budget *budget);

/* The whole warning for a plan with a policy shortfall. `subject` is what it is for: "dgemm". */
void describe_shortfall(struct text *text, const char *subject, const struct width_plan *plan);

/* Why the block is no wider, to follow "limited by". */
const char *describe_constraint(enum constraint constraint);

/* ---- claim_locks.c ---- */

/*
 * Opens the file on which claims are posted, if that is due: once our threads have missed it, or at
 * once for many bytes. One of ours would take the number that the program expects from its own next
 * open(), so the program's threads do it as they take memory. Any thread, at any time.
 */
void claim_locks_note_growth(uint64_t bytes);

/* Opens it in any case, since the program may be idle by the time that it gets a limit. */
void claim_locks_open(void);

/* ---- launch.c ---- */

/* Whether a launcher started other ranks beside this one, here or elsewhere. */
bool launch_has_peers(void);

#define LAUNCH_MOST_RANKS 1024 /* on one host */

/* The ranks of an MPI launch on this host, and which of them this is. 0 ranks if it isn't known. */
struct launch_place {
    uint32_t ranks;
    uint32_t rank;
};

struct launch_place launch_place(void);

/* The same in the ranks of one launch on this host, and in no others; or 0 if it has no name. */
uint64_t launch_digest(void);

/* FNV-1a */
#define DIGEST_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t digest_byte(uint64_t digest, unsigned char byte)
{
    return (digest ^ byte) * UINT64_C(0x100000001b3);
}

static inline uint64_t digest_number(uint64_t digest, uint64_t number)
{
    for (unsigned shift = 0; shift < 64; shift += 8)
        digest = digest_byte(digest, (unsigned char)(number >> shift));
    return digest;
}

static inline uint64_t digest_text(uint64_t digest, const char *text)
{
    for (; text && *text; text++)
        digest = digest_byte(digest, (unsigned char)*text);
    return digest_byte(digest, 0);
}

/* ---- leases.c ---- */
/* How the budget is divided among the calls that run at once. */

/* All zeroes is no lease. */
struct lease {
    uint64_t bytes;
    uint64_t resident_bytes;   /* the part that the BLAS has already taken, and so is in RSS */
    uint64_t blas_bytes;       /* the part of a blocked call's that is for the BLAS's buffers */
    uint64_t fixed_bytes;      /* what every block is charged for the BLAS's threads */
    uint64_t first_held_bytes; /* what the process held at the first block; 0 until then */
    uint64_t heap_bytes;       /* what the call needs resident of memory that can be swapped */
    uint64_t buffer_bytes;     /* the addresses that the BLAS maps for itself, if it has not yet */
    bool long_lived;           /* a blocked call, which can narrow to make room for another */
    bool hosts_calls;          /* the library's own calls are planned. Set before `bytes` is */
};

/*
 * What the lease's call may have. A reading is reused for a while, unless it leaves less than
 * `wanted_bytes`. Never inside a decision, since it may read /proc.
 */
struct budget budget_for_call(const struct lease *lease, uint64_t wanted_bytes,
                              uint64_t profile_workspace_bytes);

/* Of memory that can be swapped, what blocked calls count on having resident. Takes no lock. */
uint64_t leased_swappable_bytes(void);

/*
 * A decision runs while no other call can change its lease or its place in the queue. It is only
 * arithmetic: it goes by the last reading, and makes no system call that could wait.
 */
typedef void lease_decision(void *context);
void leases_decide(lease_decision *decision, void *context);

/* In a decision: lets other calls decide while `wait` runs, and then renews an old reading. */
void leases_wait(void (*wait)(void *context), void *context);

/* Both in a decision. */
struct budget lease_budget(const struct lease *lease, uint64_t profile_workspace_bytes);
void lease_set(struct lease *lease, uint64_t bytes, bool long_lived);

/* In a decision: sets a lease's `blas_bytes`. A brief one loses them when it is next set. */
void lease_set_blas_part(struct lease *lease, uint64_t bytes);

/* In a decision, for a call that goes on in a child, which starts with nothing leased. */
void lease_renew_in_child(struct lease *lease);

/*
 * In a decision: whether there is no other lease to wait for. One that hosts calls does not count,
 * since it can't end before they do.
 */
bool lease_is_alone(const struct lease *lease);

/* How the budget divides among calls that run at once. */
struct call_room {
    uint64_t all_bytes;      /* what this call could have if it were the only one */
    uint64_t share_bytes;    /* and if as many ran as are worth running */
    uint64_t unleased_bytes; /* what the other calls leave now, with the reserve */
    bool is_beside_blocks;   /* another call is running in blocks */
    bool has_free_share;     /* fewer blocked calls are running than there are shares */
};

/* Both in a decision. Blocked calls narrow for those that wait, as far as there are shares. */
struct call_room lease_room(const struct lease *lease);
void leases_set_waiting_calls(uint64_t count);

void leases_before_fork(void);
void leases_after_fork(bool in_child);

/* ---- limit_sharing.c ---- */
/* Processes that draw on one limit tell each other what they hold, and take fair parts of it. */

struct claim {
    uint64_t held_bytes;      /* resident, and ours to keep */
    uint64_t promised_bytes;  /* heap granted but not yet resident */
    uint64_t workspace_bytes; /* anonymous, but given back when the share shrinks */
    uint64_t spill_bytes;     /* resident spill pages */
    uint64_t spilled_bytes;   /* resident or not: a process with any can use more memory */
    /* The rest is 0 unless the process can swap. `held_bytes` is then only its fixed memory. */
    uint64_t swappable_bytes; /* anonymous and resident */
    uint64_t demand_bytes;    /* all that it would have resident, given the room */
};

/* What this process may have beyond `held_bytes`, from each shared limit; or UNBOUNDED. */
struct shares {
    uint64_t system_bytes;
    uint64_t cgroup_bytes;
    uint64_t job_bytes;
    /*
     * The same for heap placement, over all three. Heap never comes back, so it also leaves their
     * parts to the ranks that have not asked yet.
     */
    uint64_t heap_bytes;
    uint64_t shared_bytes; /* of its RSS, what counts for its forked relatives instead */
    bool is_alone;         /* no other process has posted a claim */
};

/* Before main, and again in a forked child. Posts nothing for a lone process with no job_limit. */
void limit_sharing_start(void);

/*
 * Publishes the claim, and then reads the others', so of two that promise at once at least one
 * sees both. Never allocates or waits for another process. One thread at a time.
 */
struct shares limit_sharing_shares(const struct snapshot *snapshot, const struct claim *claim);

/* Only publishes the claim, which costs far less. Its promises date from the snapshot. */
void limit_sharing_post(const struct snapshot *snapshot, const struct claim *claim);

/* ---- swap_summary.c ---- */
/*
 * While memory can be swapped, a process holds for good only its *fixed* memory: its libraries,
 * and whatever else can't be swapped. The helper tells the budget how much that is, and the budget
 * tells the helper its capacity. Nothing here takes a lock.
 */

struct swap_summary {
    bool can_swap;
    uint64_t fixed_anonymous_bytes; /* without workspace */
    uint64_t fixed_file_bytes;
    uint64_t swapped_bytes;
    uint64_t library_bytes; /* of the fixed files, what can be unmapped */
    uint64_t mapped_bytes;  /* mapped files whose pages come and go, resident or not */
};

struct swap_summary swap_summary(void);
void swap_summary_set(const struct swap_summary *summary);

/* From the last reading. */
struct capacity budget_capacity(void);
void budget_capacity_set(struct capacity capacity);

/* A reading that a pause has interrupted is taken again. */
void budget_note_pause(void);
uint64_t budget_pause_count(void);

/* ---- turn_queue.c ---- */
/* The queue of processes that take turns under one limit. Nothing here takes a lock. */

/* Whether this process could take turns with another, by the last reading. */
bool turn_queue_is_open(void);

/* For our claims from now on. One that is held asks for no share. True if that changes them. */
bool turn_queue_set(const struct turn_taker *taker, bool is_held);

/* From the last reading, under the tightest of the shared limits. */
struct queue_place turn_queue_place(void);

#endif
