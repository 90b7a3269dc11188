#include "shim/alloc/internal.h"

#include "shim/pager/pager.h"
#include "shim/swap/obstacles/obstacles.h"

#include <errno.h>
#include <string.h>

#define FIRST_POOL_BYTES (4 * GIB)
#define SMALL_REGIONS_PER_POOL 16384

/* A frozen region was freed, and its file may still hold the space. */
static atomic_bool has_freed_frozen_regions;

void regions_release_unused(void)
{
    /* The lock's holder may be waiting for a slow disk, and there will be another chance. */
    if (spares_bytes() == 0 || !disks_try_lock())
        return;
    spares_release_unused();
    disks_unlock();
}

/* Under the lock. Measuring walks every region of a pool, so only the one that changed is. */
static void report_free_space(const struct pool *changed)
{
    static struct {
        uint64_t free_bytes, largest_span_bytes;
    } measured[POOLS_MOST];
    uint64_t pools = 0;
    uint64_t free_bytes = 0;
    uint64_t largest_span_bytes = 0;
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        if (pool->bytes == 0)
            continue;
        if (pool == changed) {
            measured[i].free_bytes = suballocator_free_bytes(&pool->space);
            measured[i].largest_span_bytes = suballocator_largest_span(&pool->space);
        }
        pools++;
        free_bytes += measured[i].free_bytes;
        largest_span_bytes = max_u64(largest_span_bytes, measured[i].largest_span_bytes);
    }
    record_gauge(GAUGE_POOL_FREE_BYTES, free_bytes);
    record_gauge(GAUGE_POOL_LARGEST_SPAN_BYTES, largest_span_bytes);
    record_gauge(GAUGE_POOLS, pools);
}

void regions_count_in(struct pool *pool, uint64_t bytes)
{
    CHECK(lock_is_held(LOCK_DISKS) && pool->live_bytes + bytes <= pool->bytes);
    pool->live_bytes += bytes;
    spilled_total_add(bytes);
    report_free_space(pool);
}

static int carve(struct pool *pool, uint64_t bytes, uint64_t room_bytes, struct region *region)
{
    uint64_t offset = 0;
    if (suballocator_take(&pool->space, bytes, page_bytes(), &offset) != SUBALLOCATOR_OK)
        return ENOMEM;
    bool zeroed = false;
    const int error = reservation_take(pool, offset, bytes, room_bytes, &zeroed);
    if (error) {
        suballocator_free(&pool->space, offset);
        return error;
    }
    CHECK(page_marks_in(pool, pool->base + offset, bytes) == 0);
    *region = (struct region){pool->base + offset, bytes, pool->number, .zeroed = zeroed};
    return 0;
}

/*
 * Address space is free, so each pool has room to grow. If `ulimit -v` counts it, none has until
 * half of the pools are in use.
 */
static uint64_t next_pool_bytes(uint64_t region_bytes)
{
    const uint64_t usual = addresses_are_limited()
                               ? LARGE_REGION_BYTES
                                     << min_u64(sub_u64(pool_count(), POOLS_MOST / 2) / 2, 8)
                               : FIRST_POOL_BYTES << min_u64(pool_count() / 2, 8);
    return round_up(max_u64(usual, region_bytes), CHUNK_BYTES);
}

static int carve_from_new_pool(size_t disk, enum pool_use use, uint64_t bytes, uint64_t room_bytes,
                               struct region *region, struct pool **pool)
{
    const uint64_t pool_bytes = use == POOL_FOR_STATIC ? bytes : next_pool_bytes(bytes);
    const size_t most_regions =
        use == POOL_FOR_SMALL ? SMALL_REGIONS_PER_POOL : pool_bytes / LARGE_REGION_BYTES + 1;
    int error = pool_create(disks_path(disk), NULL, pool_bytes, most_regions, pool);
    if (error)
        return error;
    (*pool)->use = use;
    (*pool)->keeps_space = use == POOL_FOR_SMALL;
    (*pool)->disk = disk;
    error = carve(*pool, bytes, room_bytes, region);
    if (error)
        pool_destroy(*pool);
    return error;
}

/* With a `disk` of NULL, only space that is reserved already. */
static bool carve_from_old_pool(const size_t *disk, enum pool_use use, uint64_t bytes,
                                uint64_t room_bytes, struct region *region)
{
    for (size_t i = 0; i < pool_count(); i++) {
        struct pool *pool = pool_at(i);
        if (pool->bytes > 0 && pool->use == use && !pool->sealed &&
            (disk ? pool->disk == *disk : pool->keeps_space || spares_bytes() > 0) &&
            carve(pool, bytes, room_bytes, region) == 0)
            return true;
    }
    return false;
}

static const char *refusal_of(int error)
{
    _Static_assert(POOLS_MOST == 64, "the text gives the number");
    if (error == EBUSY)
        return "another thread may be writing to that memory, and can't be stopped";
    return error == POOLS_EXHAUSTED ? "this process has 64 spill files, which is the most"
                                    : error_text(error);
}

/* Surveys the disks. If one lacks room, it first frees spares and freed frozen regions. */
static struct disk_search survey_for(uint64_t bytes)
{
    const struct disk_search search = disks_survey();
    if ((spares_bytes() == 0 && !has_freed_frozen_regions) ||
        disks_all_have_room(&search, round_up(bytes, CHUNK_BYTES)))
        return search;
    spares_release_all();
    if (atomic_exchange(&has_freed_frozen_regions, false))
        swap_disks_reclaim();
    return disks_survey();
}

static bool find_space(enum pool_use use, uint64_t bytes, struct region *region,
                       struct disk_search *search)
{
    if (carve_from_old_pool(NULL, use, bytes, 0, region))
        return true;
    *search = survey_for(bytes);
    for (size_t disk = 0; disks_choose(search, round_up(bytes, CHUNK_BYTES), &disk);) {
        if (carve_from_old_pool(&disk, use, bytes, search->room_bytes[disk], region))
            return true;
        struct pool *pool = NULL;
        const int error =
            carve_from_new_pool(disk, use, bytes, search->room_bytes[disk], region, &pool);
        if (!error) {
            pool_publish(pool);
            disks_note_use(disk);
            return true;
        }
        search->refusals[disk] = refusal_of(error);
    }
    return false;
}

bool region_take(uint64_t bytes, bool wants_zeroes, struct region *region,
                 struct disk_search *search)
{
    const bool large = bytes >= LARGE_REGION_BYTES;
    bytes = round_up(bytes, large ? CHUNK_BYTES : page_bytes());
    disks_lock();
    /* A region with one spare chunk is cleared whole, which would touch all of a large one. */
    if (wants_zeroes && large && spares_bytes() > 0 &&
        (bytes / 2 > spares_bytes() || !spares_are_resident()))
        spares_release_all();
    /* Such code may have come since the caller asked. */
    const bool taken = raw_code_allows_pool() &&
                       find_space(large ? POOL_FOR_LARGE : POOL_FOR_SMALL, bytes, region, search);
    if (taken)
        regions_count_in(pool_numbered(region->pool), bytes);
    if (taken && large)
        read_around_begin(chunks_under(region->start, bytes));
    disks_unlock();
    return taken;
}

static bool extend_in(struct pool *pool, struct region *region, uint64_t bytes)
{
    const uint64_t offset = pool_offset(pool, region->start);
    bool grown = pool->use == POOL_FOR_LARGE && !pool->sealed && raw_code_allows_pool() &&
                 suballocator_resize(&pool->space, offset, bytes) == SUBALLOCATOR_OK;
    const uint64_t more_bytes = bytes - region->bytes;
    bool zeroed = false;
    if (grown && reservation_take(pool, offset + region->bytes, more_bytes,
                                  survey_for(more_bytes).room_bytes[pool->disk], &zeroed) != 0) {
        suballocator_resize(&pool->space, offset, region->bytes);
        grown = false;
    }
    if (grown) {
        regions_count_in(pool, more_bytes);
        region->bytes = bytes;
        read_around_begin(chunks_under(region->start, bytes));
    }
    return grown;
}

bool region_extend(struct region *region, uint64_t bytes)
{
    disks_lock();
    struct pool *pool = pool_numbered(region->pool);
    const bool grown = pool && extend_in(pool, region, round_up(bytes, CHUNK_BYTES));
    disks_unlock();
    return grown;
}

static void give_back_to(struct pool *pool, const struct region *region)
{
    const uint64_t offset = pool_offset(pool, region->start);
    for (struct pool_piece piece = pool_pieces(pool, region->start, region->bytes);
         next_piece_of_pool(&piece);)
        if (!(piece.marks & PAGE_LOST))
            dma_announce_free(piece.start, piece.bytes);
    disks_lock();
    CHECK(region->bytes <= pool->live_bytes);
    const bool is_reusable =
        region->is_overlaid || spilled_pages_reset(pool, region->start, region->bytes);
    if (region->is_overlaid)
        overlay_lift(pool, region);
    else
        reservation_give_back(pool, offset, region->bytes);
    if (is_reusable)
        suballocator_free(&pool->space, offset);
    pool->live_bytes -= region->bytes;
    spilled_total_subtract(region->bytes);
    report_free_space(pool);
    disks_unlock();
}

static bool is_empty(const struct pool *pool)
{
    return pool->bytes > 0 && pool->live_bytes == 0;
}

void regions_retire_empty_pools(void)
{
    spares_release_all();
    for (size_t i = 0; i < pool_count(); i++) {
        struct pool *pool = pool_at(i);
        if (!is_empty(pool))
            continue;
        struct spill_file file = pool->file;
        regions_retire_pool(pool);
        spill_file_close(&file);
    }
}

/* Retires them now. While another thread is in a BLAS call, they wait for the next free(). */
static void unmap_empty_pools(void)
{
    if (!pool_gate_close(VISIT_BRIEF))
        return;
    disks_lock();
    regions_retire_empty_pools();
    disks_unlock();
    pool_gate_open();
}

void region_give_back(const struct region *region)
{
    CHECK(lock_none_is_held());
    pool_gate_enter(VISIT_BRIEF);
    struct pool *pool = pool_numbered(region->pool);
    if (pool) {
        give_back_to(pool, region);
    } else {
        if (region->is_overlaid)
            overlay_lift(NULL, region);
        else
            pages_unmap(region->start, region->bytes);
        record_frozen(-(int64_t)region->bytes);
        has_freed_frozen_regions = true;
    }
    const bool has_emptied = pool && is_empty(pool);
    pool_gate_exit(VISIT_BRIEF);
    if (has_emptied && (region->is_overlaid || addresses_are_limited()))
        unmap_empty_pools();
}

bool region_reset_tail(const struct region *region, char *tail)
{
    const uint64_t bytes = (uint64_t)(region->start + region->bytes - tail);
    disks_lock();
    const struct pool *pool = pool_numbered(region->pool);
    const bool is_reset = pool ? raw_code_allows_pool() && spilled_pages_reset(pool, tail, bytes)
                               : pages_reset(tail, bytes);
    disks_unlock();
    return is_reset;
}

void regions_retire_pool(struct pool *pool)
{
    CHECK(lock_is_held(LOCK_DISKS) && spares_bytes() == 0);
    governor_forget_pool(pool);
    spilled_total_subtract(pool->live_bytes);
    pool_retire(pool);
    report_free_space(NULL);
}

/* Skips untouched pages, which hold nothing, except where a swapped one may look untouched. */
static void copy_touched_pages(char *to, const char *from, uint64_t bytes)
{
    struct pagemap pagemap = {0};
    unsigned char touched[PAGEMAP_MOST_PAGES];
    const size_t page = page_bytes();
    for (uint64_t chunk = 0; chunk < bytes; chunk += CHUNK_BYTES) {
        const bool known = !may_be_swapped(from + chunk, CHUNK_BYTES) &&
                           pagemap_read(&pagemap, from + chunk, CHUNK_BYTES / page, touched);
        for (size_t i = 0; i < CHUNK_BYTES / page; i++) {
            const uint64_t at = chunk + i * page;
            if ((!known || touched[i]) && !pages_all_zero(from + at, page))
                memcpy(to + at, from + at, page);
        }
    }
    pagemap_close(&pagemap);
}

/* Copies the range and moves the pool over it, in stillness, or another's write would be lost. */
static int move_over(struct pool *pool, char *start)
{
    int error = stillness_begin() ? 0 : EBUSY;
    if (!error)
        copy_touched_pages(pool->base, start, pool->bytes);
    if (!error && !stillness_lasts())
        error = EBUSY;
    if (!error &&
        mremap(pool->base, pool->bytes, pool->bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
        error = errno;
    stillness_end();
    if (error) {
        pool_destroy(pool);
        return error;
    }
    pool->base = start;
    pool_publish(pool);
    return 0;
}

bool region_replace(char *start, uint64_t bytes, struct disk_search *search)
{
    bool replaced = false;
    struct pool *pool = NULL;
    disks_lock();
    *search = disks_survey();
    for (size_t disk = 0; !replaced && disks_choose(search, bytes, &disk);) {
        struct region region;
        int error = carve_from_new_pool(disk, POOL_FOR_STATIC, bytes, search->room_bytes[disk],
                                        &region, &pool);
        error = error ? error : move_over(pool, start);
        replaced = error == 0;
        if (replaced)
            disks_note_use(disk);
        else
            search->refusals[disk] = refusal_of(error);
    }
    if (replaced) {
        regions_count_in(pool, bytes);
        read_around_begin(chunks_under(start, bytes));
    }
    disks_unlock();
    return replaced;
}
