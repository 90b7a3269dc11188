/*
 * Puts large allocations and static arrays on the heap or on disk, and keeps them right when the
 * program remaps or frees them. This folder owns the regions of the pools, which disks_lock()
 * guards. Its code runs on any thread, ours too, and never in the helper.
 */
#ifndef SPILLWAY_ALLOC_ALLOC_H
#define SPILLWAY_ALLOC_ALLOC_H

#include "shim/budget/budget.h"
#include "shim/loader/loader.h"
#include "shim/os/threads/threads.h"
#include "shim/swap/swap.h"

/* ---- allocate.c ---- */
/* Large allocations: placed by the planner, tracked in the table, and told to the record. */

struct request {
    size_t bytes;
    size_t alignment; /* a power of two, or 0 for malloc()'s own */
    bool zeroed;
};

/* Under the re-entry guard. NULL if there is no memory to be had. */
void *allocate_large(struct request request);

/* The same for data of our own that will only pass through transfers. */
void *allocate_spilled(size_t bytes);

/* `pointer` or `bytes` is large. `bytes` is not 0. On failure the old allocation is untouched. */
void *reallocate_large(void *pointer, size_t bytes);

/* Whether the block is so near to `bytes`, and no smaller, that realloc() has nothing to do. */
bool allocation_serves(const struct allocation *allocation, size_t bytes);

/* Before a block is freed or resized. If false, neither the table nor the record has it. */
static inline bool may_be_known(const void *pointer)
{
    return UNLIKELY(allocation_table_may_hold(pointer) || small_block_may_be_sample(pointer));
}

/* False, having done nothing, if the pointer is not one of ours. Leaves errno alone. */
bool release_if_large(void *pointer);

/* malloc_usable_size() */
size_t allocation_usable_bytes(void *pointer);

/* memcpy(), or memset() to 0 if `from` is NULL, within the budget however much is spilled. */
void copy_within_budget(char *to, const char *from, size_t bytes);

/* ---- ceding.c ---- */
/*
 * A program may treat the pages of a block as any others: map over them, unmap them, move them or
 * give them attributes. Pages of a pool that it replaces are *ceded*, and the pager and the
 * transfers then leave them alone. The heap unmaps a large block when it is freed, and all such
 * changes go with it. A pool stays mapped, so there they have to be undone.
 */

struct cession {
    char *start;
    uint64_t bytes; /* 0 if no pool is concerned */
    struct reentry_guard guard;
};

enum cession_outcome { CESSION_FAILED, CESSION_REPLACED, CESSION_UNMAPPED };

/*
 * A cession goes around a system call that maps over the range or unmaps it. If it can't begin,
 * errno is set and the call must not be made. Its end keeps the call's errno.
 */
bool cession_begin(struct cession *cession, void *start, uint64_t bytes);
void cession_end(struct cession *cession, enum cession_outcome outcome);

/* Changes the marks of the spilled pages in the range. False if there is no memory for marks. */
bool spilled_pages_mark(const void *start, uint64_t bytes, unsigned cleared, unsigned set);

/*
 * Replaces the spilled pages that the range touches with anonymous copies, for a use that a shared
 * mapping of a file can't serve. No other thread may write to them meanwhile. False with errno set.
 */
bool spilled_pages_make_anonymous(const void *start, uint64_t bytes);

/*
 * The same while other threads may write to them. The copies then lie in a private mapping of the
 * pool's file, which needs no moment of stillness.
 */
bool spilled_pages_make_private(const void *start, uint64_t bytes);

/* ---- exits.c ---- */
/*
 * An *exit* is a function of the allocator's own that frees, resizes or measures a block, such as a
 * sized delete or sdallocx(). One that we did not see would be given spilled memory, or would leave
 * a stale entry in the table. We can't export exits, since programs test for those names to learn
 * which allocator they have. So the allocator's own symbols are made to lead to *stand-ins*.
 */

/* Sets `heap_kind`, and covers any allocator's exits but glibc's. Takes the loader's locks. */
void exits_start(void);

/* Few programs use glibc's exits, so those wait for this call. It takes the loader's locks too. */
void exits_cover(void);
bool is_exit_of_glibc(const char *name);

/* For an object that has just arrived, while the list of objects is being visited. */
void exits_rebind_if_needed(const struct image *image);

/* Whether a new block may be spilled or enter the table. If not, it says why, once. */
bool exits_allow_tracking(void);

/* ---- fixed_buffers.c ---- */
/*
 * io_uring pins the *fixed buffers* that a program registers, and the kernel refuses to pin a
 * shared mapping of a file for long. So such buffers leave their pool first.
 */

/* Takes io_uring_register()'s arguments after the ring. False, with errno set, if it must fail. */
bool fixed_buffers_prepare(unsigned operation, const void *argument, unsigned count);

/* ---- liburing.c ---- */
/*
 * liburing registers fixed buffers with its own system call instruction, which we can't see. So the
 * symbols of the functions that do it are made to lead through us. That is done for one copy of
 * the library at a time, and another counts as any code does that makes the call itself.
 */

/* For an object that has just arrived, while the list of objects is being visited. */
void liburing_cover(const struct member *library, const struct object_list *object_list);

/* ---- overlay.c ---- */

/*
 * Once the swap has ended, moves to disk, where it lies, what the heap would not have been given
 * with no pause. If a device or the kernel may be writing to resident pages, those stay. Under the
 * re-entry guard and no lock.
 */
void overlays_make(void);

/* ---- regions.c ---- */

/*
 * Under disks_lock(), with the pools' gate closed, once the pool is mapped privately. Its regions
 * are *frozen* from now on: they belong to no pool, can't grow, and are unmapped when they are
 * freed.
 */
void regions_retire_pool(struct pool *pool);

/* With the same held: gives up the pools that have no region, and their files. */
void regions_retire_empty_pools(void);

/* Gives back the spares that no region has taken for a while. */
void regions_release_unused(void);

/* ---- reservations.c ---- */

/* Under disks_lock(): gives back the freed chunks that are kept for reuse, called spares. */
void spares_release_all(void);

/* ---- statics.c ---- */
/* Static arrays (.bss), where FORTRAN 77 keeps its matrices, placed like allocations. */

/* Whether there are any that are large enough to be placed. */
bool statics_are_large(void);

/* Once before main, under the re-entry guard, for the program and the libraries it links. */
void statics_place(void);

/* ---- trial.c ---- */
/*
 * Some programs ask for a vast buffer and touch little of it, as GNU sort does. A pool would
 * reserve disk for all of it. So where memory can be swapped, such a block starts on the heap, *on
 * trial*, and takes disk only for what it touches. Once it turns out to be a real array, it is
 * *converted*: it gets an overlay, which is a pool that is mapped over it, and is spilled like any
 * other.
 */

/*
 * No block that the range touches will be converted from now on. Whoever is about to treat memory
 * according to whether it is spilled calls this before asking, so that the answer stays true. It
 * takes no lock.
 */
void trials_end_in(const void *start, uint64_t bytes);

/*
 * Both under the re-entry guard and no lock. A review converts each block of which a good part may
 * have been swapped, or all if swapping falls short. One call's use of some bytes converts their
 * block if they can't be resident.
 */
void trials_review(void);
void trial_note_use(const void *start, uint64_t bytes);

/* ---- use_survey.c ---- */
/* Finds out how much of the granted memory is in use, so that the record blames only that. */

/* For the sampler's thread, which may call it as often as it likes. */
void use_survey_if_due(uint64_t anonymous_bytes);

/* ---- withdrawn.c ---- */
/*
 * What becomes of the program's memory once we have withdrawn (see shim/entry/internal.h). These
 * make no system call but the one that the program asked for, and those of its own allocator.
 */

/* Before the filter goes in: notes what is still swapped. */
void withdrawn_list_swapped(void);

/* A spilled block keeps its addresses and its disk space until the process ends. */
void withdrawn_free(void *pointer);
void *withdrawn_realloc(void *pointer, size_t bytes);

int withdrawn_madvise(range_call *call, void *start, size_t bytes, int advice);
void *withdrawn_mremap(remap_call *call, struct remapping remapping);

#endif
