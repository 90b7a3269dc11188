/*
 * What the paging of the pools and of the swap have in common: the replacement policy, the bounds
 * on RSS, and reading ahead of a column walk. constants.h has all that tunes them. These are pure
 * functions, which make no system call and read no clock. The caller owns all state, and any thread
 * may call them.
 */
#ifndef SPILLWAY_PLANNER_PAGING_PAGING_H
#define SPILLWAY_PLANNER_PAGING_PAGING_H

#include "planner/budget/budget.h"
#include "planner/paging/constants.h"

/* ---- curve.c ---- */
/*
 * The *curve*: what paging would cost with more memory. A page that comes back has a *refault
 * distance*, which is how much was evicted while it was away. That says how much more memory would
 * have kept it. So the disk's traffic and the time that the program waits are charged to the
 * distances of the pages that came back meanwhile.
 */

enum { CURVE_BINS = 160 }; /* of distances: eight to each doubling, from 4 MiB */

/* The pager and the helper both write to this, with no lock. It starts as all zeroes. */
struct refaults {
    _Atomic uint64_t evicted_bytes;
    _Atomic uint64_t pool_absent_bytes, swap_absent_bytes;
    _Atomic uint64_t returned_bytes[CURVE_BINS]; /* that curve_add() has not taken yet */
};

/* `evicted_before_bytes` is what `evicted_bytes` was when those pages left. */
void refaults_note_return(struct refaults *refaults, uint64_t evicted_before_bytes, uint64_t bytes);

struct curve_part {
    uint64_t disk_bytes; /* read and written */
    uint64_t waited_ns;
};

/* Records store this as it is. */
struct curve {
    struct curve_part returns[CURVE_BINS];
    struct curve_part rest; /* for what has not come back, and for the traffic of blocked calls */
    uint64_t returned_bytes[CURVE_BINS];
    uint64_t evicted_bytes, most_absent_bytes;
};

/*
 * Adds the cost of a period in which `moved_bytes` were evicted, or read for calls. One with no
 * paging adds nothing. Returns the bytes that came back in it.
 */
uint64_t curve_add(struct curve *curve, struct refaults *refaults, uint64_t moved_bytes,
                   const struct curve_part *cost);

/*
 * With `more_bytes` of memory, where `enough_bytes` more leave nothing to pay. A hopeful cost is a
 * lower bound, and leaves out the rest, which a longer run need not pay again.
 */
struct curve_part curve_cost_with(const struct curve *curve, uint64_t more_bytes,
                                  uint64_t enough_bytes, bool is_hopeful);

/* ---- replacement.c ---- */
/*
 * The replacement policy: which unit of memory leaves next. The pools and the swap both use it.
 *
 * The best choice is the unit that will be needed last. We can't see a use of a resident page, but
 * we do see pages arrive, so each unit has a *distance*, which is a guess at how long it will stay
 * unused. The unit with the greatest distance leaves. Time is counted in bytes that have arrived.
 *
 * 1. A unit that has come back from the disk is *due* again after the same gap as between its last
 *    two arrivals. In a loop over more than fits, that evicts what the loop has just finished with,
 *    and the rest of memory stays for the next lap.
 * 2. Any other unit is *idle*, as far as we know, and is expected to stay so for as long again as
 *    it has been. That lets cold data go. The more of the idle units that left have come back, the
 *    less we believe this, and it counts for less still in a unit that came straight back.
 * 3. A unit that has never left, or that came straight back, probably has to be written first. So
 *    it counts as half as far.
 * 4. A unit that has only just arrived is *sheltered*, since the program is still working on it.
 */

/* What is known of one unit. All zeroes is a unit that holds nothing yet. */
struct history {
    uint64_t arrival_time;  /* of its latest pages, or of the latest use that we saw */
    uint64_t eviction_time; /* 0 if it has never left */
    uint64_t gap;           /* between its last two arrivals, or 0 if that predicts nothing */
    /* For the curve: how much of it is away, and when that left, on average. */
    uint64_t evicted_before_bytes;
    uint32_t absent_bytes;
    uint32_t evicted_bytes; /* 0 unless it is out */
    uint8_t heat;           /* how many times in a row it came straight back */
    bool left_idle;
};

/* It starts as all zeroes, but its owner keeps `room_bytes` and `unit_bytes` up to date. */
struct replacement {
    uint64_t room_bytes; /* for all resident units */
    uint64_t unit_bytes;
    struct refaults *refaults; /* or NULL */
    uint64_t time;
    uint64_t absent_bytes;   /* of all units that have not been forgotten */
    uint64_t returned_bytes; /* all that ever came back */
    uint64_t thrashed_bytes; /* of those, what came straight back */
    uint64_t last_gap;       /* of the latest unit that came back, but not straight back */
    /* What has been learnt, which fades with time. */
    double idle_pending_bytes; /* they have left too lately to have come back yet */
    double idle_evicted_bytes; /* what is no longer pending */
    double idle_returned_bytes;
    double shelter_time;
};

/* Pages have arrived in a unit. */
void replacement_note_arrival(struct replacement *policy, struct history *unit, uint64_t bytes);

/* A call has used a resident unit. */
void replacement_note_use(const struct replacement *policy, struct history *unit);

/* These bytes of a unit have left, and the rest of it stays. */
void replacement_note_trim(struct replacement *policy, struct history *unit, uint64_t bytes);

/* A unit has left, and it held this much. */
void replacement_note_eviction(struct replacement *policy, struct history *unit, uint32_t bytes);

/* A unit's data has been freed. */
void replacement_forget(struct replacement *policy, struct history *unit);

/* Always below REPLACEMENT_FARTHEST. Only a sheltered unit's is below REPLACEMENT_UNSHELTERED. */
uint64_t replacement_distance(const struct replacement *policy, const struct history *unit);

#define REPLACEMENT_UNSHELTERED (UINT64_C(1) << 10)
#define REPLACEMENT_FARTHEST (UINT64_C(1) << 60)

/* ---- page_set.c ---- */
/* A set of the pages of one chunk. */

enum { PAGE_SET_WORDS = CHUNK_MOST_PAGES / 64 };

/* All zeroes is the empty set. */
struct page_set {
    uint64_t words[PAGE_SET_WORDS];
};

/* Neighbouring pages, from `first` to just before `end`. */
struct page_run {
    int first;
    int end;
};

/* False for a page outside the chunk. */
static inline bool page_set_has(const struct page_set *set, int page)
{
    return page >= 0 && page < CHUNK_MOST_PAGES && (set->words[page / 64] >> page % 64 & 1U);
}

/* Ignores a page outside the chunk. */
static inline void page_set_add(struct page_set *set, int page)
{
    if (page >= 0 && page < CHUNK_MOST_PAGES)
        set->words[page / 64] |= UINT64_C(1) << page % 64;
}

/* The pages whose flag has its lowest bit set, as mincore() reports them. */
struct page_set page_set_of(const unsigned char *flags, int pages);

/* The first `pages` pages. */
struct page_set page_set_first(int pages);

struct page_set page_set_union(struct page_set one, struct page_set other);
struct page_set page_set_intersection(struct page_set one, struct page_set other);
struct page_set page_set_without(struct page_set set, struct page_set removed);

int page_set_count(const struct page_set *set);
int page_set_count_runs(const struct page_set *set);

/* Moves `run`, which starts as all zeroes, to the set's next run. False after the last. */
bool page_set_next_run(const struct page_set *set, struct page_run *run);

/* ---- column_walk.c ---- */
/*
 * Follows a program that walks many columns of a matrix at once, as a transposing copy does. In
 * each chunk such a walk leaves one run of resident pages for each column. It will need the pages
 * ahead of each run, and it has finished with those at the other end.
 */

enum walk_direction { WALK_BACKWARD = -1, WALK_NONE, WALK_FORWARD };

/* The state of one chunk. All zeroes is a chunk with nothing in memory. */
struct column_walk {
    struct page_set mapped; /* at the last look */
    struct page_set ahead;  /* read ahead, and not mapped then */
    enum walk_direction direction;
    int columns;
    int batch_pages; /* to read at once in each column; 0 if there is no room to read ahead */
};

/* What the walks in the chunks of one region have in common. */
struct walk_region {
    uint64_t chunks;
    uint64_t window_pages;
    int chunk_pages;
    bool goes_backward; /* as the latest did, which is the guess for a chunk that has not shown */
};

/* The mapped pages that the program has waited for since the last look. */
struct page_set column_walk_faulted(const struct column_walk *walk, const struct page_set *mapped);

/* Takes a look at a chunk whose pages say nothing of a walk, as under read-around. */
void column_walk_note(struct column_walk *walk, const struct page_set *mapped);

/* Takes a look at a chunk that has grown, and returns the pages to read ahead now. */
struct page_set column_walk_follow(struct column_walk *walk, const struct page_set *mapped,
                                   struct walk_region *region);

/* Takes the pages that the walk has finished with out of `mapped`, and returns them. */
struct page_set column_walk_trim(struct column_walk *walk);

/* ---- swap_bounds.c ---- */
/* How much memory may be resident before the program is paused, and what a pause aims for. */

/* What the budget allows for all of RSS. */
struct capacity {
    uint64_t bytes;              /* or UNBOUNDED */
    uint64_t least_margin_bytes; /* the reserve, where that is for other people's growth */
    bool is_enforced;            /* by the kernel, which kills a process that passes it */
    uint64_t shared_bytes; /* of `bytes`, what counts for forked relatives, and needs no margin */
};

struct capacity capacity_of(const struct budget *budget);

/* Memory that could be swapped, but stays, because no program makes progress with less. */
uint64_t swap_floor_bytes(uint64_t capacity_bytes);

/* RSS above this calls for a pause. The margin follows the rate at which RSS has been growing. */
uint64_t swap_trigger_bytes(struct capacity capacity, uint64_t growth_bytes_per_ms);

/*
 * The same when `clean_bytes` of RSS are unchanged pages of swap files. The kernel would take those
 * before it killed the process, so they may fill the margin that an enforced limit adds.
 */
uint64_t swap_trigger_beside_bytes(struct capacity capacity, uint64_t growth_bytes_per_ms,
                                   uint64_t clean_bytes);

/* The most that is sure to stay resident under the option `limit`, however fast it is filled. */
uint64_t swap_resident_bytes(struct capacity capacity);

/* What that leaves for memory that can be swapped, beside `fixed_bytes` that can't be. */
uint64_t swap_room_bytes(struct capacity capacity, uint64_t fixed_bytes);

/* The most that a job may keep resident once it has stopped growing, if that is all of it. */
uint64_t swap_settled_bytes(struct capacity capacity);

/* A job has stopped growing if its memory has changed by less than this between two pauses. */
uint64_t swap_drift_bytes(uint64_t capacity_bytes);

/*
 * The trigger for a job that stopped growing at `demand_bytes`. It may bring all of that back at
 * any speed. Anything more is new growth, which needs a margin again.
 */
uint64_t swap_settled_trigger_bytes(struct capacity capacity, uint64_t demand_bytes,
                                    uint64_t growth_bytes_per_ms);

/* The memory that can be swapped, as a call finds it. */
struct swappable_memory {
    uint64_t all_bytes;     /* resident or not, so that the answer does not follow the last pause */
    uint64_t operand_bytes; /* what the call needs resident */
    uint64_t buffer_bytes;  /* the BLAS's buffers, which the call is charged for anyway */
};

/* How much of it counts as held during the call. The rest gives way, down to the floor. */
uint64_t swap_held_in_call_bytes(uint64_t capacity_bytes, struct swappable_memory memory);

/* A pause goes at least this far below the trigger, so that the next does not come at once. */
uint64_t swap_batch_bytes(uint64_t capacity_bytes);

/*
 * Each pause begins with a survey, so a job that refills its batches quickly gets larger ones. It
 * ran for `run_ns` on the last batch, and a survey takes `survey_ns`.
 */
uint64_t swap_next_batch_bytes(uint64_t capacity_bytes, uint64_t last_bytes, uint64_t run_ns,
                               uint64_t survey_ns);

/* Unmapped pages of the swap files may fill the margin, since they need no pause to be dropped. */
uint64_t swap_cache_room_bytes(uint64_t capacity_bytes, uint64_t trigger_bytes);

struct brake_inputs {
    uint64_t capacity_bytes;
    uint64_t trigger_bytes;
    uint64_t brake_bytes; /* more RSS than this shows that the pager is behind */
    uint64_t resident_bytes;
    uint64_t unpinned_bytes; /* of RSS, in the pools */
    uint64_t probation_bytes;
    uint64_t backlog_bytes;
    bool is_enforced;
    bool is_holding; /* it lets go only with room left, or it would be needed again at once */
};

/* What the pools' pager has to free before the program may go on. It is never more than it will. */
uint64_t swap_braking_bytes(const struct brake_inputs *inputs);

/* How long it is safe not to look, with this much room below the trigger. */
uint64_t swap_poll_ns(uint64_t room_bytes, uint64_t growth_bytes_per_ms);

/*
 * Bytes that have lately come back to the pools' window, and arrived in the program's memory. New
 * spilled data does not count, since more room would not save it a trip to the disk.
 */
struct recent_traffic {
    uint64_t pool_bytes;
    uint64_t own_bytes;
};

/* The part of `room_bytes` that the program's own memory leaves to the pools' window. */
uint64_t swap_window_bytes(uint64_t room_bytes, uint64_t spilled_bytes,
                           struct recent_traffic traffic);

/* ---- thrashing.c ---- */
/* Tells a job that has fallen to the disk's speed from one that merely uses the disk. */

/* The process's totals so far. */
struct activity {
    uint64_t time_ns;
    uint64_t computing_ns;    /* in user mode, by the busiest thread of each moment */
    uint64_t disk_read_bytes; /* as the kernel counts them, so with the program's own files */
    uint64_t paged_bytes;     /* that Spillway has evicted, or read for a call */
    uint64_t returned_bytes;  /* of what it had evicted */
    uint64_t major_faults;
};

/* Starts as all zeroes. */
struct thrashing {
    struct activity last;
    struct activity start; /* of the stretch in which it has mostly waited for its own data */
};

/*
 * Takes a look about once a second. True if the stretch has lasted a while, and has read the data
 * that is on disk several times over or has lasted some seconds more.
 */
bool thrashing_observe(struct thrashing *thrashing, struct activity now, uint64_t on_disk_bytes);

/* Records store it by value. */
enum access { ACCESS_UNKNOWN, ACCESS_SWEEP, ACCESS_RANDOM };

/* How the program has gone over its data in the stretch. */
enum access thrashing_access(const struct thrashing *thrashing);

/* What the stretch has read back so far. */
uint64_t thrashing_read_bytes(const struct thrashing *thrashing);

/* ---- turns.c ---- */
/*
 * Processes that thrash together under one limit take *turns*. Each joins a queue, as many from its
 * front run as fit, and the rest wait. There is no arbiter: all work out the same order from what
 * they post, and each holds only itself.
 *
 * A process's *pace* is the part of the time in which it computes. Nobody waits unless those that
 * would run could together beat the paces that all had while thrashing. One that runs leaves the
 * queue if it then does not, or as soon as it is idle, since it may need one that waits.
 */

enum { FULL_PACE = 16 };

struct contender {
    uint32_t process;
    uint64_t queued_ticks; /* how long it has been in the queue */
    uint64_t wanted_bytes; /* beyond what it keeps while it waits */
    uint32_t pace;         /* while it was thrashing */
    bool waits;
};

struct queue_place {
    bool must_wait;
    bool others_wait;
    uint32_t least_pace; /* that each running process needs for turns to pay */
    uint64_t turn_ns;
};

/* For contenders[0]. `order` has room for all of them. */
struct queue_place turns_place(uint64_t room_bytes, const struct contender *contenders,
                               size_t count, struct keyed *order);

enum turn_stage {
    TURN_CALM,    /* not in the queue */
    TURN_CROWDED, /* in the queue, but nobody waits */
    TURN_WAITING,
    TURN_RUNNING /* while another waits */
};

struct turn_look {
    /* The process's totals so far. */
    uint64_t time_ns;
    uint64_t computing_ns;
    uint64_t returned_bytes; /* that had been evicted */
    /* Since the last judgement. */
    uint64_t used_bytes; /* that it has touched; UNBOUNDED if unknown */
    bool is_busy;        /* mostly running or waiting for the disk, and not asleep */
    bool was_signalled;  /* while it waited */
};

/* Starts as all zeroes. */
struct turn_taker {
    enum turn_stage stage;
    uint64_t queued_ns; /* when it joined the queue, or last went to its back */
    uint32_t pace;
    struct turn_look last;
    struct turn_look turn_start;
    uint64_t absent_until_ns;
    uint32_t absences;
};

/* At any time: starts or ends a wait, as the place in the queue says. */
void turns_follow(struct turn_taker *taker, const struct turn_look *look,
                  const struct queue_place *place);

/* A few times a second: joins the queue, leaves it, or goes to its back. */
void turns_judge(struct turn_taker *taker, const struct turn_look *look,
                 const struct queue_place *place);

/* ---- window ---- */
/* The window is the memory that the budget leaves for resident pages of spilled data. */

struct window {
    uint64_t margin_bytes;  /* how far below the limit the governor aims */
    uint64_t ceiling_bytes; /* for RSS, leaving out what calls have leased; or UNBOUNDED */
    uint64_t spill_bytes;   /* what the last reading left of that for spill pages */
    uint64_t workspace_bytes;
    bool keeps_page_cache;
    bool is_soft; /* the limit is our own option, and the brake holds a program that outruns us */
};

/* What is resident now, to compare with the window. */
struct rss_parts {
    uint64_t other_bytes;   /* the part of RSS that is not spilled memory */
    uint64_t spill_bytes;   /* the part that is */
    uint64_t pinned_bytes;  /* of that, what calls have pinned */
    uint64_t unfound_bytes; /* and what the residency cache does not list yet */
    bool is_blind; /* the kernel does not say which pages are spilled ones, so none can be listed */
};

#endif
