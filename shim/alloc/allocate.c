#include "shim/alloc/internal.h"

#include "shim/os/sandbox/sandbox.h"
#include "shim/pager/pager.h"
#include "shim/swap/obstacles/obstacles.h"

#include <stdlib.h>

#define COPY_STEP_BYTES (8 * MIB)
/* From this size on, glibc always unmaps a block that is freed. */
#define LEAST_OWN_MAPPING_BYTES (32 * MIB)
/* A block that grows in small steps gets this part of its size ahead, so most steps are free. */
#define GROWTH_PART 64

/* A new allocation, or one that replaces a block of the heap. */
struct order {
    struct request request;
    void *heap_block;    /* the heap may resize this where it lies */
    uint64_t kept_bytes; /* of that block, what the budget counts already */
    bool growing;        /* it will probably be asked to grow again */
    uint32_t site;
};

void copy_within_budget(char *to, const char *from, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += COPY_STEP_BYTES) {
        const size_t step = min_u64(COPY_STEP_BYTES, bytes - done);
        if (done > 0)
            governor_make_room();
        if (from)
            memcpy(to + done, from + done, step);
        else
            memset(to + done, 0, step);
    }
}

static int64_t unused_bytes(const struct allocation *allocation)
{
    return (int64_t)(allocation->bytes - allocation->used.bytes);
}

/* Here and at a departure, the order keeps untouched memory from passing for a peak. */
static void record_arrival(const struct allocation *allocation)
{
    record_untouched(allocation->site, unused_bytes(allocation), residence_of(allocation));
    record_allocated(allocation->site, allocation->bytes, residence_of(allocation));
}

static void record_departure(const struct allocation *allocation)
{
    record_released(allocation->site, allocation->bytes, residence_of(allocation));
    record_untouched(allocation->site, -unused_bytes(allocation), residence_of(allocation));
}

static bool track(const struct allocation *allocation)
{
    record_arrival(allocation);
    if (allocation_table_add(allocation))
        return true;
    record_departure(allocation);
    return false;
}

static bool untrack(const void *pointer, struct allocation *allocation)
{
    if (!allocation_table_remove(pointer, allocation))
        return false;
    record_departure(allocation);
    trials_end_in(pointer, 1);
    return true;
}

/* For a block that was found on the heap, and that the heap is about to resize. */
static bool untrack_for_heap(const void *pointer, struct allocation *allocation)
{
    if (!untrack(pointer, allocation))
        return false;
    if (allocation->region.start) { /* it has been overlaid since */
        if (!spilled_pages_make_anonymous(allocation->region.start, allocation->region.bytes))
            abort();
        region_give_back(&allocation->region);
        allocation->region = (struct region){0};
    }
    return true;
}

static void *call_heap(const struct order *order)
{
    const struct request *request = &order->request;
    if (order->heap_block)
        return anonymous_realloc(order->heap_block, request->bytes);
    if (request->alignment)
        return heap.memalign(request->alignment, request->bytes);
    return request->zeroed ? heap.calloc(1, request->bytes) : heap.malloc(request->bytes);
}

/* Calls the heap with signals let in, since it may wait for a lock: see signal_hold_suspend(). */
static void *ask_heap(const struct order *order)
{
    const bool is_suspended = signal_hold_suspend();
    void *start = call_heap(order);
    signal_hold_resume(is_suspended);
    return start;
}

static void *place_on_heap(const struct order *order, uint64_t admitted_bytes)
{
    /* Out of the table first: once the heap has moved the block, its address may be anyone's. */
    struct allocation old = {0};
    const bool was_tracked = order->heap_block && untrack_for_heap(order->heap_block, &old);
    char *start = ask_heap(order);
    if (start)
        track(&(struct allocation){.start = start,
                                   .bytes = order->request.bytes,
                                   .site = order->site,
                                   .touched = old.touched,
                                   .used = {min_u64(old.used.bytes, order->request.bytes)}});
    else if (was_tracked)
        track(&old);
    budget_settle(admitted_bytes);
    if (start)
        swap_note_use(start, order->request.bytes);
    supervisor_note_heap(allocation_table_totals().granted_bytes);
    return start;
}

static uint64_t usable_bytes(const struct allocation *spilled)
{
    if (spilled->region.is_overlaid)
        return heap.usable_size(spilled->start);
    return (uint64_t)(spilled->region.start + spilled->region.bytes - spilled->start);
}

static void release(void *pointer)
{
    const bool is_suspended = signal_hold_suspend();
    if (!release_if_large(pointer))
        heap.free(pointer);
    signal_hold_resume(is_suspended);
}

static void *place_on_disk(const struct order *order, struct disk_search *search)
{
    const struct request *request = &order->request;
    const size_t alignment = max_u64(request->alignment, page_bytes());
    const uint64_t bytes = add_u64(request->bytes, alignment - page_bytes());
    /* Room to grow keeps a buffer that grows in small steps from being copied at each. */
    const uint64_t growth_bytes = order->growing && !addresses_are_limited() ? bytes / 4 : 0;
    struct allocation allocation = {.bytes = request->bytes, .site = order->site};
    if (!(growth_bytes > 0 &&
          region_take(add_u64(bytes, growth_bytes), request->zeroed, &allocation.region, search)) &&
        !region_take(bytes, request->zeroed, &allocation.region, search))
        return NULL;
    allocation.start =
        allocation.region.start + (-(uintptr_t)allocation.region.start & (alignment - 1));
    if (!track(&allocation)) {
        region_give_back(&allocation.region);
        return NULL;
    }
    governor_note_region();
    /* rallocx() and mi_rezalloc() take a zeroed block to be so up to its usable size. */
    if (request->zeroed && !allocation.region.zeroed)
        copy_within_budget(allocation.start, NULL,
                           heap_kind == HEAP_OTHER ? usable_bytes(&allocation) : request->bytes);
    if (order->heap_block) {
        copy_within_budget(allocation.start, order->heap_block,
                           min_u64(request->bytes, heap.usable_size(order->heap_block)));
        release(order->heap_block);
    }
    return allocation.start;
}

static void *try_to_place(const struct order *order)
{
    const uint64_t bytes = order->request.bytes;
    const uint64_t new_bytes = sub_u64(bytes, order->kept_bytes);
    if (future_memory_is_locked()) /* the program wants none of it on a disk */
        return place_on_heap(order, 0);
    /* A swapped block is copied whenever it grows, but one in a pool grows where it lies. */
    const bool is_swapped =
        order->heap_block && may_be_swapped(order->heap_block, order->kept_bytes);
    const struct admission admission = admit_to_heap(
        (struct heap_growth){.bytes = new_bytes, .block_bytes = is_swapped ? UNBOUNDED : bytes});
    const struct placement *placement = &admission.placement;
    void *start = placement->fits_heap ? place_on_heap(order, new_bytes) : NULL;
    if (start || settings()->guard.kind == GUARD_OFF)
        return start;

    const bool may_try =
        !order->growing && !placement->fits_heap && bytes <= admission.data_room_bytes;
    start = may_try && trial_suits(bytes) ? place_on_heap(order, 0) : NULL;
    if (start) {
        trial_begin(start, bytes);
        return start;
    }

    struct disk_search search = {0};
    start = raw_code_allows_pool() ? place_on_disk(order, &search) : NULL;
    if (start) {
        explain_spill(bytes, order->site, &admission);
        return start;
    }
    if (!raw_code_allows_pool() || (!placement->fits_heap && needs_no_pool(placement, &search)))
        return place_on_heap(order, 0);
    const bool tries = settings()->when_full == WHEN_FULL_TRY && !placement->fits_heap;
    explain_full(bytes, order->site, &admission, &search, tries);
    record_count(tries ? COUNTER_FULL_TRIED : COUNTER_FULL_REFUSED, 1);
    return tries ? place_on_heap(order, 0) : NULL;
}

static void *place(const struct order *order)
{
    void *start = try_to_place(order);
    if (!start)
        record_refused(order->site, order->request.bytes, settings()->guard.kind != GUARD_OFF);
    return start;
}

void *allocate_large(struct request request)
{
    return place(&(struct order){.request = request, .site = record_site_here()});
}

void *allocate_spilled(size_t bytes)
{
    return place_on_disk(&(struct order){.request = {.bytes = bytes}, .site = record_site_here()},
                         &(struct disk_search){0});
}

/* True if the region can serve as it is, or once extended. One far too large is given up. */
static bool resize_in_place(struct allocation *allocation, size_t bytes)
{
    struct allocation resized = *allocation;
    const uint64_t usable = usable_bytes(allocation);
    if (bytes > usable
            ? !region_extend(&resized.region, add_u64(resized.region.bytes, bytes - usable))
            : bytes < usable / 2)
        return false;
    /* The heap would unmap the tail, and bring it back as new if the block grew again. */
    const uint64_t kept = round_up(bytes, page_bytes());
    if (kept < allocation->bytes &&
        !region_reset_tail(&allocation->region, allocation->start + kept))
        return false;
    resized.bytes = bytes;
    resized.used.bytes = min_u64(
        allocation_table_note_use(allocation, (struct touched){allocation->bytes, 0}).bytes, bytes);
    record_released(allocation->site, allocation->bytes, RESIDENCE_SPILL);
    return track(&resized); /* it replaces the old entry, so the table need not grow */
}

static void *reallocate_spilled(struct allocation *old, size_t bytes)
{
    if (!old->region.is_overlaid && resize_in_place(old, bytes))
        return old->start;
    const bool growing = bytes > usable_bytes(old);
    char *start =
        bytes < settings()->threshold_bytes
            ? ask_heap(&(struct order){.request = {.bytes = bytes}})
            : place(&(struct order){
                  .request = {.bytes = bytes}, .growing = growing, .site = record_site_here()});
    if (!start)
        return growing ? NULL : old->start;
    copy_within_budget(start, old->start, min_u64(bytes, usable_bytes(old)));
    release(old->start);
    return start;
}

static void *shrink_on_heap(struct allocation old, size_t bytes)
{
    untrack_for_heap(old.start, &old);
    char *start = ask_heap(&(struct order){.request = {.bytes = bytes}, .heap_block = old.start});
    if (start) {
        /* One page less, in case the block has moved within its pages. */
        const uint64_t prefix_bytes = min_u64(
            old.touched.prefix_bytes, sub_u64(round_down(bytes, page_bytes()), page_bytes()));
        const struct touched touched = {
            max_u64(prefix_bytes, sub_u64(old.touched.bytes, old.bytes - bytes)), prefix_bytes};
        old = (struct allocation){.start = start,
                                  .bytes = bytes,
                                  .site = old.site,
                                  .touched = touched,
                                  .used = {min_u64(old.used.bytes, bytes)}};
    }
    if (old.bytes >= settings()->threshold_bytes)
        track(&old);
    budget_heap_freed();
    return start;
}

bool allocation_serves(const struct allocation *allocation, size_t bytes)
{
    const bool is_near =
        bytes <= allocation->bytes && allocation->bytes - bytes <= bytes / GROWTH_PART;
    if (allocation->region.start)
        return is_near;
    /* The heap has the last word, in case the entry is that of an earlier block at this address. */
    const size_t usable = heap.usable_size(allocation->start);
    if (heap_kind == HEAP_GLIBC)
        return is_near && bytes <= usable;
    return allocation->bytes <= bytes && bytes <= usable;
}

/* `old` is all zeroes for a block that is not in the table. */
static void *resize(void *pointer, struct allocation *old, size_t bytes)
{
    if (old->region.start)
        return reallocate_spilled(old, bytes);
    if (bytes <= old->bytes)
        return shrink_on_heap(*old, bytes);
    if (bytes < settings()->threshold_bytes)
        return ask_heap(&(struct order){.request = {.bytes = bytes}, .heap_block = pointer});
    return place(&(struct order){.request = {.bytes = bytes},
                                 .heap_block = pointer,
                                 .kept_bytes = old->bytes,
                                 .growing = true,
                                 .site = record_site_here()});
}

void *reallocate_large(void *pointer, size_t bytes)
{
    struct allocation old = {0};
    allocation_table_find(pointer, &old);
    const uint64_t roomy_bytes = old.bytes + old.bytes / GROWTH_PART;
    const bool wants_room = heap_kind == HEAP_GLIBC && bytes > old.bytes && bytes < roomy_bytes;
    void *start = wants_room ? resize(pointer, &old, roomy_bytes) : NULL;
    return start ? start : resize(pointer, &old, bytes);
}

bool release_if_large(void *pointer)
{
    struct allocation allocation;
    if (!allocation_table_find(pointer, &allocation))
        return false;
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    untrack(pointer, &allocation);
    if (allocation.region.start)
        region_give_back(&allocation.region);
    if (!allocation.region.start || allocation.region.is_overlaid) {
        if (allocation.bytes < LEAST_OWN_MAPPING_BYTES)
            anonymous_forget(pointer, min_u64(allocation.bytes, heap.usable_size(pointer)));
        const bool is_suspended = signal_hold_suspend();
        heap.free(pointer);
        signal_hold_resume(is_suspended);
        budget_heap_freed();
    }
    reentry_guard_end(guard);
    signal_hold_end();
    return true;
}

void allocation_disown(void *pointer)
{
    struct allocation allocation;
    if (has_withdrawn()) {
        allocation_table_remove(pointer, &allocation);
        return;
    }
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    untrack_for_heap(pointer, &allocation);
    budget_heap_freed();
    reentry_guard_end(guard);
    signal_hold_end();
}

size_t allocation_usable_bytes(void *pointer)
{
    struct allocation allocation;
    if (allocation_table_find(pointer, &allocation) && allocation.region.start)
        return usable_bytes(&allocation);
    return heap.usable_size(pointer);
}
