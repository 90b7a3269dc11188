#include "shim/alloc/internal.h"

#include "shim/pager/pager.h"
#include "shim/swap/obstacles/obstacles.h"

#include <stdlib.h>

/* The pager searches a pool's gaps too, so blocks that are further apart get pools of their own. */
#define WIDEST_GAP_BYTES (64 * MIB)

enum { MOST_BLOCKS = 8192 };

struct block {
    struct allocation allocation;
    uintptr_t first; /* its whole pages */
    uintptr_t end;
    uint64_t plain_bytes; /* of those, how many are ordinary private memory */
};

/* Under the table's lock. `order` pairs a key with an index into `blocks`. */
struct moving {
    struct block blocks[MOST_BLOCKS];
    struct keyed order[MOST_BLOCKS];
    const void *only; /* the one block that may move, or NULL */
    bool (*is_wanted)(const void *block);
    size_t count;
    size_t passed; /* by the pass over the mappings */
    bool may_be_pinned;
    struct pagemap pagemap;
};

/* By how much the heap is past the room that it would have had with no pause. */
static uint64_t excess_bytes(void)
{
    const struct admission admission = budget_admit((struct heap_growth){0});
    const struct budget *budget = &admission.budget;
    if (budget->automatic_bytes == UNBOUNDED)
        return 0;
    return sub_u64(budget->inputs.promised_bytes + swap_state.swapped_bytes +
                       budget->reserve_bytes + admission.placement.window_bytes,
                   budget->headroom_bytes);
}

static struct block *block_at(struct moving *moving, size_t place)
{
    return &moving->blocks[moving->order[place].value];
}

static void take_block(const struct allocation *allocation, void *argument)
{
    struct moving *moving = argument;
    const uintptr_t first = round_up((uintptr_t)allocation->start, page_bytes());
    const uintptr_t end =
        round_down((uintptr_t)allocation->start + allocation->bytes, page_bytes());
    if ((moving->only && moving->only != allocation->start) || moving->count == MOST_BLOCKS ||
        first >= end || pool_touching((void *)first, end - first))
        return;
    moving->order[moving->count] = (struct keyed){UINT64_MAX - allocation->bytes, moving->count};
    moving->blocks[moving->count++] = (struct block){*allocation, first, end, 0};
}

static bool count_plain_pages(const struct mapping *mapping, const char *name, void *argument)
{
    (void)name;
    struct moving *moving = argument;
    const bool is_plain = mapping->is_private && !mapping->has_attributes &&
                          mapping->protection == (PROT_READ | PROT_WRITE) &&
                          (mapping->file.inode == 0 || swapped_file_of(mapping) >= 0);
    while (moving->passed < moving->count &&
           block_at(moving, moving->passed)->end <= mapping->start)
        moving->passed++;
    for (size_t i = moving->passed; is_plain && i < moving->count; i++) {
        struct block *block = block_at(moving, i);
        if (block->first >= mapping->end)
            break;
        block->plain_bytes +=
            min_u64(block->end, mapping->end) - max_u64(block->first, mapping->start);
    }
    return true;
}

/* Takes the largest blocks, and leaves them in order of address. */
static void choose_blocks(struct moving *moving, uint64_t wanted_bytes)
{
    allocation_table_visit_heap(take_block, moving);
    sort_keyed(moving->order, moving->count);
    size_t count = 0;
    for (uint64_t bytes = 0; count < moving->count && bytes < wanted_bytes; count++) {
        bytes += block_at(moving, count)->end - block_at(moving, count)->first;
        moving->order[count].key = block_at(moving, count)->first;
    }
    moving->count = count;
    sort_keyed(moving->order, count);
}

/* A block on whose pages the program has set anything stays as it is. */
static void drop_altered_blocks(struct moving *moving)
{
    size_t kept = 0;
    mappings_read_in_full(count_plain_pages, moving);
    for (size_t i = 0; i < moving->count; i++)
        if (block_at(moving, i)->plain_bytes ==
            block_at(moving, i)->end - block_at(moving, i)->first)
            moving->order[kept++] = moving->order[i];
    moving->count = kept;
}

static bool may_be_resident(struct moving *moving, const char *start, uint64_t bytes)
{
    unsigned char present[PAGEMAP_MOST_PAGES];
    const size_t pages = bytes / page_bytes();
    return !pagemap_read(&moving->pagemap, start, pages, present) || memchr(present, 1, pages);
}

/* For pages within one chunk. If any step fails, they stay as they are. */
static void move_pages(struct moving *moving, const struct pool *pool, char *start, uint64_t bytes)
{
    const int fd = descriptor_get(&pool->file.cached);
    const uint64_t offset = pool_offset(pool, start);
    const bool is_resident = may_be_resident(moving, start, bytes);
    if (is_resident && moving->may_be_pinned)
        return;
    if (is_resident || may_be_swapped(start, bytes)) {
        if (file_write(fd, start, bytes, offset) != 0)
            return;
        writeback_require(fd, writeback_and_drop(fd, offset, bytes));
        swap_release_clean(start, bytes);
    }
    const long fresh = RAW(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    if (raw_failed(fresh))
        return;
    if (stillness_bars_ranks() &&
        !raw_failed(RAW(SYS_mremap, fresh, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start)))
        page_marks_change(pool, start, bytes, PAGE_LOST, 0);
    else
        RAW(SYS_munmap, fresh, bytes);
}

static struct pool *create_overlay(char *base, uint64_t bytes, size_t most_regions,
                                   struct disk_search *search)
{
    for (size_t disk = 0; disks_choose(search, bytes, &disk);) {
        struct pool *pool = NULL;
        if (pool_create(disks_path(disk), base, bytes, most_regions, &pool) == 0) {
            pool->use = POOL_FOR_OVERLAY;
            pool->disk = disk;
            search->room_bytes[disk] -= bytes;
            pool_publish(pool);
            return pool;
        }
        search->refusals[disk] = "it takes no overlay";
    }
    return NULL;
}

/* In order of address. Whole chunks are reserved, and the first may be the last block's too. */
static bool take_region(struct pool *pool, const struct block *block, struct region *region)
{
    const struct extent extent = {pool_offset(pool, (char *)block->first),
                                  block->end - block->first};
    const uint64_t first =
        max_u64(round_down(extent.offset, CHUNK_BYTES), pool->used_chunks * CHUNK_BYTES);
    const uint64_t end = round_up(extent.offset + extent.bytes, CHUNK_BYTES);
    if (first < end &&
        spill_file_reserve(&pool->file, first, end - first, pool->disk_bytes > 0) != 0)
        return false;
    pool->disk_bytes += end - first;
    for (size_t index = pool->used_chunks; index < end / CHUNK_BYTES; index++)
        pool->chunks[index].pool = pool;
    pool->used_chunks = end / CHUNK_BYTES;
    CHECK(pool->space.live_count < pool->space.extent_capacity);
    pool->space.extents[pool->space.live_count++] = extent;
    *region =
        (struct region){(char *)block->first, extent.bytes, pool->number, .is_overlaid = true};
    regions_count_in(pool, extent.bytes);
    return true;
}

/* Gives the blocks from `place` on a pool, for as long as they are near. Returns the next place. */
static size_t move_neighbours(struct moving *moving, size_t place, struct disk_search *search)
{
    size_t end = place + 1;
    while (end < moving->count &&
           block_at(moving, end)->first - block_at(moving, end - 1)->end <= WIDEST_GAP_BYTES)
        end++;
    const uintptr_t base = round_down(block_at(moving, place)->first, CHUNK_BYTES);
    const uint64_t bytes = round_up(block_at(moving, end - 1)->end, CHUNK_BYTES) - base;
    struct pool *pool = create_overlay((char *)base, bytes, end - place, search);
    for (; pool && place < end; place++) {
        struct block *block = block_at(moving, place);
        if (!take_region(pool, block, &block->allocation.region))
            continue;
        for (uintptr_t at = block->first, next = 0; at < block->end; at = next) {
            next = min_u64(round_down(at, CHUNK_BYTES) + CHUNK_BYTES, block->end);
            move_pages(moving, pool, (char *)at, next - at);
        }
    }
    return end;
}

/* The chunks that lie wholly in a block. It shares its first and last with its neighbours. */
static struct chunk_range own_chunks(const struct pool *pool, const struct region *region)
{
    const uint64_t offset = pool_offset(pool, region->start);
    const uint64_t first = divide_up(offset, CHUNK_BYTES);
    const uint64_t end = max_u64(first, (offset + region->bytes) / CHUNK_BYTES);
    return (struct chunk_range){pool->chunks + first, pool->chunks + end};
}

static void begin_paging(const struct allocation *allocation)
{
    const struct pool *pool = pool_numbered(allocation->region.pool);
    const struct chunk_range chunks = own_chunks(pool, &allocation->region);
    allocation_table_note_overlay(allocation);
    disks_note_use(pool->disk);
    if (chunks.first < chunks.end)
        read_around_begin(chunks);
}

/* With the gate closed, so that no blocked call is using a block, and under disks_lock(). */
static void move_blocks(struct moving *moving, uint64_t wanted_bytes)
{
    struct disk_search search = disks_survey();
    allocation_table_lock();
    choose_blocks(moving, wanted_bytes);
    if (moving->count > 0 && stillness_begin() && stillness_bars_ranks() &&
        (!moving->only || moving->is_wanted(moving->only))) {
        moving->pagemap = pagemap_open();
        moving->may_be_pinned = pages_may_be_pinned();
        drop_altered_blocks(moving);
        for (size_t place = 0; place < moving->count && stillness_lasts();)
            place = move_neighbours(moving, place, &search);
    }
    stillness_end();
    governor_take_pagemap(moving->pagemap);
    for (size_t i = 0; i < moving->count; i++)
        if (block_at(moving, i)->allocation.region.start)
            begin_paging(&block_at(moving, i)->allocation);
    allocation_table_unlock();
}

/*
 * Closes the gate and takes disks_lock(). A fork may hold that until a collector has passed the
 * gate, so a trial does not wait for it.
 */
static bool lock_for(const struct moving *moving)
{
    if (!pool_gate_close(moving->only ? VISIT_BRIEF : VISIT_FOR_CALL))
        return false;
    if (!moving->only)
        disks_lock();
    else if (!disks_try_lock()) {
        pool_gate_open();
        return false;
    }
    return true;
}

/* With `only`, the result says whether that block has moved. */
static bool overlay_blocks(const void *only, bool (*is_wanted)(const void *block),
                           uint64_t wanted_bytes)
{
    struct moving *moving = raw_code_allows_pool() ? pages_map(sizeof *moving) : NULL;
    if (!moving)
        return false;
    moving->only = only;
    moving->is_wanted = is_wanted;
    signal_hold_begin();
    if (lock_for(moving)) {
        if (raw_code_allows_pool()) /* such code may have come meanwhile */
            move_blocks(moving, wanted_bytes);
        disks_unlock();
        pool_gate_open();
        budget_heap_freed();
        governor_wake();
    }
    signal_hold_end();
    const bool has_moved = moving->blocks[0].allocation.region.start != NULL;
    pages_unmap(moving, sizeof *moving);
    return has_moved;
}

void overlays_make(void)
{
    const uint64_t bytes = excess_bytes();
    /* No brake will hold a fast loop from now on, so the pager needs its margin in full. */
    if (bytes > 0)
        (void)overlay_blocks(NULL, NULL, bytes + budget_window().margin_bytes);
}

bool overlay_make(const void *block, bool (*is_wanted)(const void *block))
{
    return overlay_blocks(block, is_wanted, UNBOUNDED);
}

/* Maps anonymous pages, or aborts: the heap must find neither a file nor a hole there. */
static void map_zeroes(char *start, uint64_t bytes)
{
    if (!raw_failed(RAW(SYS_mmap, start, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0)))
        return;
    message("a freed block can't be given back to the heap, and the program stops here rather than "
            "lose data. Fix: raise vm.max_map_count.");
    abort();
}

void overlay_lift(struct pool *pool, const struct region *region)
{
    if (!pool) {
        map_zeroes(region->start, region->bytes);
        return;
    }
    CHECK(lock_is_held(LOCK_DISKS) && pool->use == POOL_FOR_OVERLAY);
    pager_lock_round();
    for (struct pool_piece piece = pool_pieces(pool, region->start, region->bytes);
         next_own_piece(&piece);)
        map_zeroes(piece.start, piece.bytes);
    page_marks_change(pool, region->start, region->bytes, ~0U, PAGE_LOST);
    pager_unlock_round();
    const struct chunk_range chunks = own_chunks(pool, region);
    const uint64_t bytes = (uint64_t)(chunks.end - chunks.first) * CHUNK_BYTES;
    read_around_end(chunks);
    eviction_forget(chunks);
    if (bytes > 0 && spill_file_discard(&pool->file, chunk_offset(chunks.first), bytes) == 0)
        pool->disk_bytes -= bytes;
}
