/* What the files of shim/alloc share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_ALLOC_INTERNAL_H
#define SPILLWAY_ALLOC_INTERNAL_H

#include "shim/alloc/alloc.h"

/* ---- allocate.c ---- */

/* Takes a block of the heap out of the table, before the heap changes it in a way of its own. */
void allocation_disown(void *pointer);

/* ---- admit.c ---- */

/* As budget_admit(). But before it says no, it finds out whether the heap could be swapped. */
struct admission admit_to_heap(struct heap_growth growth);

/* For bytes that no pool would take: whether the heap can have them with no risk to the job. */
bool needs_no_pool(const struct placement *placement, const struct disk_search *search);

/* ---- ceding.c ---- */

/* Whether any page of the range is a pool's, or has replaced a pool's. Takes no lock. */
bool concerns_a_pool(const void *start, uint64_t bytes);

/*
 * Under disks_lock(), for pages that the program has given up: undoes whatever it did to them.
 * False if they can't all be made ordinary pages of the pool again. Nobody else may then have them.
 */
bool spilled_pages_reset(const struct pool *pool, char *start, uint64_t bytes);

/* The same for pages with no marks, in a pool or not. */
bool pages_reset(char *start, uint64_t bytes);

/* ---- explain.c ---- */
/* What the user is told about placement. Naming a site asks the loader: never under a lock. */

/* With verbose set: why the bytes went to disk. */
void explain_spill(uint64_t bytes, uint32_t site, const struct admission *admission);

/* The bytes fit nowhere. `tries` says that the heap is asked all the same. */
void explain_full(uint64_t bytes, uint32_t site, const struct admission *admission,
                  const struct disk_search *search, bool tries);

/* ---- fixed_buffers.c ---- */

/* From linux/io_uring.h, which Linux 4.18 lacks. */
enum {
    REGISTER_BUFFERS = 0,
    REGISTER_BUFFERS_WITH_TAGS = 15,
    REGISTER_BUFFERS_UPDATE = 16,
    REGISTER_BUFFER_RING = 22
};

/* ---- overlay.c ---- */
/*
 * A block is admitted to a full heap because it can be swapped. If an obstacle then ends the swap
 * for good, such blocks move to disk where they lie: an *overlay* is a pool that is mapped over the
 * whole pages of some neighbouring blocks, and has ceded all between them. The blocks stay the
 * heap's, and get anonymous pages back before the heap sees them again.
 */

/*
 * Gives one block an overlay, while the swap goes on. `is_wanted` has the last word, once the
 * program's other threads have stopped. False if it has none afterwards. Under the re-entry guard
 * and no lock.
 */
bool overlay_make(const void *block, bool (*is_wanted)(const void *block));

/* Under disks_lock(), for a block that is being freed. `pool` is NULL if a fork has frozen it. */
void overlay_lift(struct pool *pool, const struct region *region);

/* ---- regions.c ---- */
/* Spilled memory, handed out in regions whose disk space is already reserved. */

/* From this size up, a region has chunks and paging advice to itself. */
#define LARGE_REGION_BYTES (UINT64_C(8) << 20)

/*
 * False if no disk will take it; `search` then says why. With `wants_zeroes`, the caller will clear
 * the region unless it is `zeroed`.
 */
bool region_take(uint64_t bytes, bool wants_zeroes, struct region *region,
                 struct disk_search *search);

/* Never under a lock. */
void region_give_back(const struct region *region);

/* Grows a region where it lies, if it can. Never under a lock. */
bool region_extend(struct region *region, uint64_t bytes);

/* Undoes the program's changes from `tail` on. False if those pages are unusable. Under no lock. */
bool region_reset_tail(const struct region *region, char *tail);

/* Puts a spill file under whole chunks of static memory, keeping what they hold. */
bool region_replace(char *start, uint64_t bytes, struct disk_search *search);

/* Under disks_lock(), for a region that has just been put in the pool. */
void regions_count_in(struct pool *pool, uint64_t bytes);

/* ---- reservations.c ---- */
/*
 * The disk space under a pool's regions. Callers hold disks_lock().
 *
 * Giving a large region's space back and taking it again costs far more than the heap's malloc()
 * and free(). So while a program keeps replacing large allocations, the chunks of a freed one stay
 * reserved and resident for a moment, and the next region takes them over. These are called spares.
 */

/*
 * Makes sure of the space under a range, taking at most `room_bytes` more of the disk. Returns 0 or
 * an errno value, and sets `zeroed` unless the range may hold old data.
 */
int reservation_take(struct pool *pool, uint64_t offset, uint64_t bytes, uint64_t room_bytes,
                     bool *zeroed);

/* The range has been freed. Its space goes back to the disk, or becomes spare. */
void reservation_give_back(struct pool *pool, uint64_t offset, uint64_t bytes);

/* Gives back the spares that no region has taken for a while. */
void spares_release_unused(void);

/* Takes no lock. */
uint64_t spares_bytes(void);

/* Whether most of the spares' pages are resident, so that clearing them touches nothing new. */
bool spares_are_resident(void);

/* ---- trial.c ---- */

/* Whether a new block that does not fit is to go on trial. */
bool trial_suits(uint64_t bytes);

/* For a block that the heap has just given. */
void trial_begin(const void *start, uint64_t bytes);

#endif
