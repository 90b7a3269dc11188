/*
 * The decisions of the pools' pager (shim/pager): what is resident, how much may stay, and how much
 * a touch reads. These are pure functions, which make no system call and read no clock. The caller
 * owns all state, and any thread may call them.
 */
#ifndef SPILLWAY_PLANNER_POOLS_POOLS_H
#define SPILLWAY_PLANNER_POOLS_POOLS_H

#include "planner/paging/paging.h"

/* ---- band.c ---- */
/*
 * numpy transposes a matrix with one strided copy for each column. Such a *strided walk* takes one
 * entry from every row, then the next entry from every row, and so on. The *band* is the pages that
 * hold the next stretch of each row. If that fits in memory, each page is read only once.
 */

/* One copy of the walk. */
struct strided_entries {
    uint64_t first; /* its address */
    uint64_t count;
    uint64_t stride_bytes;
    uint64_t entry_bytes;
};

static inline uint64_t strided_span_bytes(const struct strided_entries *entries)
{
    return add_u64(mul_u64(entries->count - 1, entries->stride_bytes), entries->entry_bytes);
}

struct band_plan {
    uint64_t stretch_bytes;   /* of each row; 0 if there is to be no band */
    uint64_t passing_bytes;   /* what other spilled memory may take beside it */
    uint64_t shortfall_bytes; /* of the window, if there is no band for want of room */
};

/* There is no band for a walk over memory that fits the window whole. */
struct band_plan band_plan(const struct strided_entries *entries, const struct window *window,
                           uint64_t page_bytes);

/* The band's pages in the chunk at `chunk_address`. */
struct page_set band_pages(const struct strided_entries *entries, uint64_t stretch_bytes,
                           uint64_t chunk_address, uint64_t page_bytes);

/* ---- residency.c ---- */
/*
 * The residency cache: which ranges are in memory, and which goes next. Bookkeeping only; the
 * caller locks, and moves the data. An entry is embedded in whatever describes its range.
 */

/* Records store it by value: append, never renumber. */
enum miss_reason { MISS_NEVER_LOADED, MISS_EVICTED, MISS_FREED, MISS_PARTLY_RESIDENT };

/* All zeroes is a range that was never loaded. */
struct resident_range {
    struct resident_range *older; /* pinned entries are off the list */
    struct resident_range *newer;
    struct history history;
    uint32_t bytes; /* 0 when not resident */
    uint32_t pins;
    enum miss_reason absence;
    bool pinned_before;
    bool is_preferred; /* more than one call has used it */
    bool is_cold;      /* the program has said so, and it is the first to leave */
};

struct residency {
    struct replacement policy;
    struct resident_range *oldest; /* by the latest arrival or use */
    struct resident_range *newest;
    /* The search for victims goes on from here, and takes those that are at least so far. */
    struct resident_range *hand;
    uint64_t least_distance;
    uint64_t search_time;    /* what has arrived since waits for the next search */
    uint64_t retained_bytes; /* pinned ones included */
    uint64_t pinned_bytes;
    uint64_t entries;
    uint64_t hits;
    uint64_t misses;
    uint64_t loaded_bytes;
    uint64_t avoided_bytes;
    uint64_t evictions;
    uint64_t evicted_bytes;
    enum miss_reason last_miss;
};

/* Notes how much of a range the program has brought in. One that has grown becomes the newest. */
void residency_observe(struct residency *cache, struct resident_range *range, uint32_t bytes);

/* Part of a range that is not pinned was evicted. The rest is in use, and becomes the newest. */
void residency_trim(struct residency *cache, struct resident_range *range, uint32_t left_bytes);

/* Keeps a range from eviction, counted as at least `bytes`. False if the caller has to load it. */
bool residency_pin(struct residency *cache, struct resident_range *range, uint32_t bytes);
void residency_unpin(struct residency *cache, struct resident_range *range);

void residency_mark_cold(struct residency *cache, struct resident_range *range, bool is_cold);

/* Whether it is resident and not pinned, and so on the list from `oldest` to `newest`. */
bool residency_is_listed(const struct resident_range *range);

/* Whether the unpinned entries hold more than the bound. */
bool residency_exceeds(const struct residency *cache, uint64_t bound_bytes);

/* What to evict to bring unpinned entries within the bound, or NULL. The newest always stays. */
struct resident_range *residency_victim(struct residency *cache, uint64_t bound_bytes);

/* Removes an unpinned entry. A freed range is forgotten, so that a reused one starts afresh. */
void residency_remove(struct residency *cache, struct resident_range *range, enum miss_reason why);

/* ---- victims.c ---- */
/*
 * Which pages leave, and in what order. A column walk keeps all its chunks in use, so the
 * replacement rule alone would choose those that hold least, and they would lose what was read
 * ahead. So before such a chunk goes, every chunk loses the pages that its walk has finished with.
 */

/* The chunks' owner, which does the work. The cache may change during `unmap` and `evict`. */
struct evictor {
    void *owner;
    uint32_t page_bytes;
    bool has_walks; /* in any chunk */
    struct column_walk *(*walk_of)(struct resident_range *range);
    /* The band needs all that it holds, so its chunks lose nothing for the sake of others. */
    bool (*is_in_band)(void *owner, struct resident_range *range);
    /* The cache has been told of these pages already. */
    void (*unmap)(void *owner, struct resident_range *range, const struct page_set *pages);
    /* Takes the whole chunk out of the cache and out of memory. */
    void (*evict)(void *owner, struct resident_range *range);
};

/* Brings the unpinned entries within the bound. True if anything went. */
bool victims_evict(struct residency *cache, uint64_t bound_bytes, const struct evictor *evictor);

/* ---- eviction_policy.c ---- */
/*
 * How much spilled memory may stay mapped, and when to look again. The governor calls these once in
 * each round, with what it has observed.
 */

/* What one round leaves for the next. It starts as all zeroes. */
struct eviction_policy {
    struct rss_parts last_rss;
    uint64_t most_spilled_bytes;
    uint64_t last_thrashed_bytes; /* the replacement policy's count, a round ago */
    bool is_in_call;
    bool has_loop;               /* pages have arrived while that blocked call ran */
    uint64_t backlog_room_bytes; /* the largest backlog of late */
    uint64_t growth_room_bytes; /* the most that the program has lately mapped between two rounds */
    uint64_t last_evicted_bytes; /* the cache's count, a round ago */
    uint64_t last_active_ns;     /* when pages last arrived, or no blocked call ran */
};

struct round_observation {
    struct rss_parts rss;
    struct window window;
    uint64_t allowed_bytes;   /* from eviction_allowed_bytes() */
    uint64_t spilled_bytes;   /* all spilled memory, resident or not */
    uint64_t backlog_bytes;   /* unmapped, but not yet written and dropped from the page cache */
    uint64_t probation_bytes; /* unmapped, and left in the page cache in case they are in use */
    uint64_t ahead_bytes;     /* read ahead of a column walk, and not yet mapped */
    uint64_t now_ns;
};

/* What the window leaves for spill pages that no call has pinned. */
uint64_t eviction_allowed_bytes(const struct window *window, const struct rss_parts *rss);

/* Whether too much is resident, and too much of it is in chunks that we have not found yet. */
bool eviction_needs_full_scan(const struct round_observation *seen);

/* Where no page can be found, eviction is all or nothing. Whether it is time for all. */
bool eviction_is_due_blindly(const struct round_observation *seen);

/* The bytes to evict down to. It also tells the cache's policy how much room that is. */
uint64_t eviction_bound_bytes(struct eviction_policy *policy, struct residency *cache,
                              const struct round_observation *seen);

/* How much may be on probation, beside `bound_bytes` that are mapped. */
uint64_t eviction_most_probation_bytes(const struct round_observation *seen, uint64_t bound_bytes);

struct round_pace {
    uint64_t wait_ns; /* until the next round */
    bool is_behind;   /* eviction is, so reading ahead would only add to the excess */
};

/* Ends the round. `seen` has the backlog as the round's evictions left it. */
struct round_pace eviction_pace(struct eviction_policy *policy,
                                const struct round_observation *seen);

/* ---- read_around_policy.c ---- */
/*
 * Whether a region has read-around, with which one touch brings in a whole chunk. That is right for
 * a pass in order, and ruinous for a transposing copy. The pages that the program really uses can
 * be seen only while it is off, so now and then it is switched off as a probe.
 *
 * Where the page cache has only small pages, as on ext4 before Linux 6.16, a touch still reads the
 * chunk but maps only a little of it. Too many chunks in that state call for a probe at once.
 */

/* The state of one region. */
struct read_around {
    uint64_t arrived_bytes; /* since it was last switched on */
    uint64_t off_until_ns;
    uint64_t last_sparse_ns; /* when the program last took a few pages of a chunk; or 0 */
    uint32_t chunks;
    uint32_t open_chunks; /* begun since it was switched on, and still mostly unmapped */
    uint8_t back_off;     /* each probe that finds nothing doubles the bytes until the next */
    bool is_on;
};

/* A burst is a stretch of one chunk's growth with no pause in it. */
enum burst_kind { BURST_UNCLEAR, BURST_SCATTERED, BURST_PASS };

/* The state of one chunk. */
struct chunk_growth {
    uint64_t last_ns;     /* 0 if it never grew */
    uint32_t burst_bytes; /* that the program waited for */
    enum burst_kind burst;
};

/* The program has brought in more of one chunk. */
struct arrival {
    uint32_t grown_bytes;
    uint32_t faulted_bytes;  /* of those, what we had not read ahead */
    uint32_t resident_bytes; /* in the chunk, with those */
    uint32_t runs;           /* of neighbouring pages, among the resident ones */
    uint64_t now_ns;
    /* Of the whole process. */
    uint64_t spilled_bytes;
    uint64_t backlog_bytes;
    struct window window;
};

enum read_around_verdict {
    READ_AROUND_STAYS_ON,
    READ_AROUND_STAYS_OFF,
    READ_AROUND_SEES_PASS, /* switch it on, if read_around_has_room() */
    READ_AROUND_BRAKES,    /* switch it off, so that page faults slow the program down */
    READ_AROUND_PROBES     /* switch it off, to see which pages come next */
};

enum read_around_verdict read_around_judge(struct read_around *region, struct chunk_growth *chunk,
                                           const struct arrival *arrival);

/* Whether a call that loads whole chunks may switch it on, with no harm to the program's loops. */
bool read_around_is_harmless(const struct read_around *region, uint64_t now_ns);

/* True if that changed anything. */
bool read_around_switch(struct read_around *region, bool on);

/* Whether the program is part of the way through this chunk. */
bool chunk_is_in_use(const struct chunk_growth *chunk, uint32_t resident_bytes, uint64_t now_ns);

/* Whether the window could keep that many chunks whole, and the one ahead of each. */
bool read_around_has_room(uint64_t chunks_in_use, const struct window *window);

/* ---- scan policy ---- */
/*
 * How hard to search for pages that the program has brought in. A pass in order is cheap to follow
 * from where it last was. Scattered access can be found only by looking at every chunk, so that
 * waits until each look is likely to find several pages.
 */

/* What the last full scan found. */
struct scan_yield {
    uint64_t partial_chunks; /* resident in part, so that each full scan must read their pages */
    uint64_t growing_chunks; /* of those, the ones that had grown */
};

/* Whether the places of the latest arrivals are likely to have the next ones. */
static inline bool scan_follows_frontiers(const struct scan_yield *last)
{
    return last->growing_chunks <= (uint64_t)2 * SCAN_FRONTIERS;
}

/* How much must be missing from the residency cache for a full scan to be worth its time. */
static inline uint64_t scan_least_for_full_scan(const struct scan_yield *last,
                                                uint64_t spilled_bytes, uint64_t margin_bytes)
{
    /* Looking at a chunk takes about as long as the program does to fault in a KiB. */
    const uint64_t bytes =
        max_u64(spilled_bytes / CHUNK_BYTES * KIB, last->partial_chunks * PARTIAL_CHUNK_BYTES);
    return max_u64(SCAN_NOISE_BYTES, min_u64(bytes, margin_bytes / 4));
}

#endif
