/* What the files of shim/swap/helper share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_SWAP_HELPER_INTERNAL_H
#define SPILLWAY_SWAP_HELPER_INTERNAL_H

#include "shim/os/proc/proc.h"
#include "shim/pause/pause.h"
#include "shim/swap/helper/helper.h"

/* ---- survey.c ---- */

/* Once in each new helper. False if /proc can't give what a survey needs. */
bool survey_prepare(uint64_t unit_bytes);

/* It is exact inside a pause. The units of the survey before it stay valid until the next. */
bool survey_take(struct survey *survey);

/* The part of a unit that lies in one candidate. */
struct unit_piece {
    struct candidate *candidate;
    struct swap_unit *unit;
    uintptr_t start;
    uintptr_t end;
};

/* Steps through the free candidates in order of address, from all zeroes. False after the last. */
bool survey_next_piece(const struct survey *survey, struct unit_piece *piece);

enum page_state {
    PAGE_ABSENT,
    PAGE_CLEAN, /* a page of the file, or the huge page of zeroes */
    PAGE_DIRTY,
    PAGE_DIRTY_SHARED, /* with a forked process; or else it is the page of zeroes */
    PAGE_DIRTY_AWAY,   /* in the kernel's own swap, or being moved */
    PAGE_GUARD         /* a touch of it is a fault, which no file could keep up */
};

enum { SURVEY_PAGE_BYTES = 4096, SURVEY_PAGES_AT_ONCE = 4096 };

/* The states of at most that many pages, valid until the next call. NULL if they can't be read. */
const unsigned char *survey_pages(uintptr_t start, size_t pages);

/* The pages whose states a search has read. It starts as all zeroes, and only goes forward. */
struct dirty_search {
    uintptr_t start;
    uintptr_t end;
    const unsigned char *states;
};

/*
 * Narrows `found`, a start and an end, to its first dirty pages that lie together. It is empty if
 * there are none. False if that can't be told.
 */
bool survey_find_dirty(struct dirty_search *search, struct keyed *found);

/* ---- meter.c ---- */
/* The helper's cheap view between surveys: RSS, how fast it grows, and how high it may go. */

struct meter {
    const struct survey *survey; /* the latest */
    struct pager_counters pager;
    long statm_fd;
    struct resident last;
    uint64_t last_ns;
    uint64_t growth_bytes_per_ms;
    struct recent_traffic traffic;
    uint64_t pool_returned_bytes;
    uint64_t faded_ns;
    uint64_t demand_bytes; /* resident or swapped, at the last pause for a lack of room */
    bool is_settled;       /* all of that fits, and it had hardly changed since the pause before */
};

/* The bounds at one moment. */
struct bounds {
    uint64_t capacity_bytes;
    uint64_t trigger_bytes; /* for all of RSS */
    uint64_t brake_bytes;   /* for all of RSS, as far as the pager can evict the excess */
    uint64_t own_bytes;     /* for RSS without the pools */
    uint64_t cache_bytes;   /* for the swap files' pages that nobody maps */
    uint64_t pinned_bytes;  /* what calls may have pinned in the pools */
    bool is_enforced;
};

/* Once in each new helper. False if /proc can't give RSS. */
bool meter_prepare(struct meter *meter, const struct survey *survey, struct pager_counters pager);

struct resident meter_read(const struct meter *meter);

/* False if swap files or mapped files may be in RSS, since only a survey tells them from pools. */
bool meter_can_tell_pools(const struct meter *meter);

/* Sets `last`, and follows the rate of growth since the reading before it. */
void meter_follow(struct meter *meter);

/* Sets `last` alone, for the end of a pause. */
void meter_restart(struct meter *meter);

/* RSS without the pools. Clean pages that have come since the last survey pass for the pools'. */
uint64_t meter_own_bytes(const struct meter *meter, struct resident rss);

/* Inside a pause for a lack of room, after its survey. Sets `is_settled`, and returns it. */
bool meter_note_demand(struct meter *meter, uint64_t resident_bytes);

/* By the last such pause: whether the job is too large to settle, but by at most `bytes`. */
bool meter_settles_only_without(const struct meter *meter, uint64_t bytes);

struct bounds meter_bounds(const struct meter *meter);

/* ---- brake.c ---- */
/* The brake holds the program's threads while the pools' pager catches up with them. */

/* By the meter's last reading. */
bool brake_is_needed(const struct meter *meter, const struct bounds *bounds);

/*
 * Inside a pause, which it ends for our own threads. It gives up if the pager stalls, since a
 * stopped thread may hold a lock that the pager needs. Returns how long the brake should stay off.
 */
uint64_t brake_hold(const struct meter *meter, const struct bounds *bounds);

/* ---- cache_drops.c ---- */
/*
 * Drops page cache while the program runs. If a drop meets a page that is in use, the kernel waits
 * for every processor, which takes a whole time slice where the program is busy. The helper has to
 * poll meanwhile, so a thread of its own makes the drops.
 */

struct file_range {
    long fd;
    uint64_t offset;
    uint64_t bytes;
};

/* Once in each new helper. */
void cache_drops_prepare(void);

/* The caller makes the drop itself if the thread can't be started, or is far behind. */
void cache_drops_add(struct file_range range);

bool cache_drops_are_pending(void);

/* ---- cache_room.c ---- */
/* Keeps RSS and the swap files' unmapped page cache together near the capacity. */

/* Once in each new helper. The meter's survey is the one that every cache_room function acts on. */
void cache_room_prepare(const struct meter *meter, const struct replacement *policy);

/* After each survey, once the policy has observed it. */
void cache_room_note_survey(void);

/* After an eviction. `order` and `count`, from swap_policy_choose(), must last until tending. */
void cache_room_note_eviction(const struct keyed *order, size_t count);

/*
 * Cache that is needed can't just be dropped, so what it takes beyond its own room counts as if it
 * were in RSS. That excess is by the last survey, and the excess *now* adds what has been read
 * since.
 */
uint64_t cache_room_excess_bytes(const struct bounds *bounds);
uint64_t cache_room_excess_now_bytes(const struct bounds *bounds);

/* Until then the excess now is 0, since a pause for it has found nothing to evict. */
void cache_room_rest_until(uint64_t time_ns);

/* Outside a pause: briefly drops cache and reads ahead. Returns how long the rest can wait. */
uint64_t cache_room_tend(const struct bounds *bounds);

/* ---- fork_token.c ---- */
/*
 * Whether a forked process may still map our swap files, however it was forked. The *token* is a
 * mapping of an open file that holds a lock. A child inherits the mapping, and so keeps the lock
 * until it exits or calls exec(). Each pause replaces the token, and asks whose locks remain.
 */

/* Once in each new helper. */
void fork_token_prepare(void);

/* Inside a pause. Returns the number of the token that children forked since the last one have. */
uint64_t fork_token_renew(void);

/* True as well if that can't be told. */
bool fork_token_is_held(uint64_t number);

/* ---- forked_spans.c ---- */
/*
 * The parts of the swap files that forked processes may map. A child sees only what was mapped when
 * it was forked, so those parts are *forked* for as long as it lives, and no others. A *span* is a
 * pair of a start and an end. All files are numbered as one, so that spans can be sorted.
 */

/* Once in each new helper. */
void forked_spans_prepare(void);

/*
 * Inside a pause. `visible` has every span that was mapped at any time since the last call that
 * succeeded. False if there is no memory, and nothing may then be written or freed.
 */
bool forked_spans_update(struct helper_list *visible);

/* Sorted, and apart from each other. */
const struct helper_list *forked_spans(void);

/* Sorts spans, and joins the ones that touch. */
void spans_join(struct helper_list *spans);

/* Of joined spans, the index of the first that ends after `place`; or their count. */
size_t spans_first_after(const struct helper_list *spans, uint64_t place);

/* ---- mapped_files.c ---- */
/*
 * Pages of the program's own files need no swap file: they are unmapped, and come back from the
 * page cache or the file. A mapping that holds much *data* is counted in units, and gives them up
 * as any other memory does. The rest, which is mostly the code of libraries, is released together.
 */

/* Inside a pause. It leaves every private mapping alone in which the program has changed a page. */
void mapped_files_release(void);

/* Both are for a mapping that was read in full. Shared memory, as in /dev/shm, is neither. */
bool mapped_file_can_be_released(const struct mapping *mapping);
bool mapped_file_is_data(const struct mapping *mapping);

/* ---- read_size.c ---- */
/* Tells the kernel how much to read at a touch of swapped memory: see planner/swap/swap.h. */

/* Once in each new helper. */
void read_size_prepare(void);

/* A survey has found that the program has had the use of this much that was read back. */
void read_size_note_use(uint64_t bytes);

/* Whether so much has been read since the last choice that a pause for another is worth while. */
bool read_size_is_stale(const struct survey *survey, uint64_t capacity_bytes);

/* Inside a pause, after its survey. */
void read_size_choose(const struct survey *survey, uint64_t unit_bytes, uint64_t capacity_bytes);

/* After a survey, before memory is brought back or the swap ends. Nothing then reads by page. */
void read_size_reset(const struct survey *survey);

/* ---- swap_cache.c ---- */
/*
 * Pages of the swap files that are in the page cache and that nobody maps. RSS does not show them.
 * They come from reading ahead, from evicting a clean page, and from writing to one, which leaves
 * the original behind. planner/swap/swap_policy.c chooses which stay, and all of it is only advice.
 */

/* Once in each new helper. */
void swap_cache_prepare(void);

/* What the program has read from any disk, or UNBOUNDED. */
uint64_t disk_read_bytes(void);

/* After a survey, sets `cached_bytes` in the units that may have any. */
void swap_cache_measure(const struct survey *survey);

/* Starts to drop what the policy has chosen. `file_bytes` is the part of RSS that is from files. */
void swap_cache_drop_chosen(const struct survey *survey, uint64_t file_bytes);

/* The same between surveys, when nobody knows where it lies: all goes but what the policy kept. */
void swap_cache_drop_unknown(const struct survey *survey, uint64_t file_bytes);

/* How much there may be by now: what was kept, and what has been read since and not mapped. */
uint64_t swap_cache_estimate_bytes(uint64_t file_bytes);

/* Whether there may be over `most_bytes`, with `least_new_bytes` new since the last drop. */
bool swap_cache_may_exceed(uint64_t most_bytes, uint64_t least_new_bytes, uint64_t file_bytes);

/* ---- swap_in.c ---- */

/*
 * Inside a pause, makes what is swapped of the range anonymous again, but for pages that something
 * which the pause does not stop may write to.
 */
void swap_in(const struct survey *survey, uintptr_t start, uintptr_t end);

/* ---- swap_out.c ---- */
/*
 * Taking pages out of memory, inside a pause. The helper may die after any step, and the program
 * then goes on. So pages are first written, and replaced or discarded only once that is known to
 * have worked.
 */

/* Once in each new helper. */
void swap_out_prepare(uint64_t unit_bytes);

/* Bars the units that a wrapper is busy with, or that are too sparse to be worth a mapping. */
void swap_out_bar(const struct survey *survey);

struct swap_outcome {
    uint64_t evicted_bytes;
    uint64_t newly_swapped_bytes;
    bool lacked_disk;
};

/* Evicts the victims. Those that could not go are no longer marked as victims on return. */
struct swap_outcome swap_out(const struct survey *survey);

/* Gives `fresh` the mapping's advice and moves it over part of the mapping, or else unmaps it. */
bool swap_replace(const struct mapping *mapping, uintptr_t fresh, uintptr_t start, uint64_t bytes);

/* Inside a pause. Gives free space back, and tells the wrappers just what is swapped. */
void swap_tidy_up(const struct survey *survey);

/* For what is swapped from now on. */
void swap_out_set_wide_reads(bool is_wide);

/* ---- turn_hold.c ---- */
/*
 * Holds the program's threads while other processes have their turn. The supervisor has to keep
 * asking for that, so the wait ends by itself if a stopped thread has a lock that it needs.
 */

bool turn_hold_is_due(void);

/* Returns when it is no longer due, or the helper has other work. pause_end() has to follow. */
void turn_hold(bool (*has_other_work)(void));

/* ---- walks.c ---- */
/*
 * Reads ahead of a program that walks many columns of swapped memory at once, where that is read by
 * page. planner/paging/column_walk.c chooses the pages, as it does for the pools.
 */

/* Once in each new helper. */
void walks_prepare(void);

/* After a survey, lists the chunks that may be walked. Reading ahead may take `room_bytes`. */
void walks_list(const struct survey *survey, uint64_t room_bytes);

/* Looks at a few of them, and starts their reads. Returns how long the next look can wait. */
uint64_t walks_follow(void);

/* Whether a walk is going on in any part of the mapping. */
bool walks_cross(const struct mapping *mapping);

#endif
