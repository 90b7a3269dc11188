#include "shim/memory/regions.h"

#include "shim/memory/dma.h"
#include "shim/memory/pattern.h"
#include "shim/memory/pool.h"
#include "shim/system/pages.h"
#include "shim/system/presence.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#define FIRST_POOL_BYTES (4 * GIB)
#define SMALL_REGIONS_PER_POOL 16384

/* Held over disk reservations, so only threads that spill ever wait for it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t live_bytes;

void regions_lock(void)
{
    pthread_mutex_lock(&lock);
}

void regions_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

uint64_t regions_live_bytes(void)
{
    return atomic_load_explicit(&live_bytes, memory_order_relaxed);
}

/* Reserves whole chunks, since the kernel dirties and writes its large pages whole. */
static int reserve(struct pool *pool, uint64_t offset, uint64_t bytes, uint64_t room_bytes)
{
    const uint64_t end = round_up(offset + bytes, CHUNK_BYTES);
    const uint64_t start = pool->keeps_space ? pool->disk_bytes : offset;
    if (end <= start)
        return 0;
    const int error = end - start > room_bytes ? ENOSPC
                                               : spill_file_reserve(&pool->file, start, end - start,
                                                                    pool->disk_bytes > 0);
    pool->sealed = pool->sealed || error == EBADF;
    if (error)
        return error;
    pool->disk_bytes += end - start;
    for (size_t i = pool->used_chunks; i < end / CHUNK_BYTES; i++)
        pool->chunks[i].pool = pool;
    pool->used_chunks = max_u64(pool->used_chunks, end / CHUNK_BYTES);
    return 0;
}

static int carve(struct pool *pool, uint64_t bytes, uint64_t room_bytes, struct region *region)
{
    uint64_t offset = 0;
    if (suballocator_take(&pool->space, bytes, page_bytes(), &offset) != SUBALLOCATOR_OK)
        return ENOMEM;
    const bool fresh = offset >= pool->used_chunks * CHUNK_BYTES || !pool->has_leftover;
    const int error = reserve(pool, offset, bytes, room_bytes);
    if (error) {
        suballocator_free(&pool->space, offset);
        return error;
    }
    *region = (struct region){.start = pool->base + offset, .bytes = bytes, .zeroed = fresh};
    return 0;
}

/* Address space is free, so each pool has room to grow; unless `ulimit -v` counts it. */
static uint64_t next_pool_bytes(uint64_t region_bytes)
{
    struct rlimit addresses;
    const bool counted =
        getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur != RLIM_INFINITY;
    const uint64_t usual = (counted ? LARGE_REGION_BYTES : FIRST_POOL_BYTES)
                           << min_u64(pool_count() / 2, 8);
    return round_up(max_u64(usual, region_bytes), CHUNK_BYTES);
}

static int carve_from_new_pool(size_t disk, enum pool_use use, uint64_t bytes, uint64_t room_bytes,
                               struct region *region, struct pool **pool)
{
    const uint64_t pool_bytes = use == POOL_FOR_STATIC ? bytes : next_pool_bytes(bytes);
    const size_t most_regions =
        use == POOL_FOR_SMALL ? SMALL_REGIONS_PER_POOL : pool_bytes / LARGE_REGION_BYTES + 1;
    int error = pool_create(disks_path(disk), pool_bytes, most_regions, pool);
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
            (disk ? pool->disk == *disk : pool->keeps_space) &&
            carve(pool, bytes, room_bytes, region) == 0)
            return true;
    }
    return false;
}

static const char *refusal_of(int error)
{
    _Static_assert(POOLS_MOST == 64, "the text gives the number");
    return error == POOLS_EXHAUSTED ? "this process has 64 spill files, which is the most"
                                    : error_text(error);
}

static bool find_space(enum pool_use use, uint64_t bytes, struct region *region,
                       struct disk_search *search)
{
    if (carve_from_old_pool(NULL, use, bytes, 0, region))
        return true;
    *search = disks_survey();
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

bool region_take(uint64_t bytes, struct region *region, struct disk_search *search)
{
    const bool large = bytes >= LARGE_REGION_BYTES;
    bytes = round_up(bytes, large ? CHUNK_BYTES : page_bytes());
    regions_lock();
    const bool taken = find_space(large ? POOL_FOR_LARGE : POOL_FOR_SMALL, bytes, region, search);
    if (taken)
        live_bytes += bytes;
    if (taken && large)
        pattern_begin(chunks_under(region->start, bytes));
    regions_unlock();
    return taken;
}

bool region_extend(struct region *region, uint64_t bytes)
{
    struct pool *pool = pool_touching(region->start, 1);
    const uint64_t offset = pool_offset(pool, region->start);
    bytes = round_up(bytes, CHUNK_BYTES);
    regions_lock();
    bool grown = pool->use == POOL_FOR_LARGE && !pool->sealed &&
                 suballocator_resize(&pool->space, offset, bytes) == SUBALLOCATOR_OK;
    if (grown && reserve(pool, offset + region->bytes, bytes - region->bytes,
                         disks_survey().room_bytes[pool->disk]) != 0) {
        suballocator_resize(&pool->space, offset, region->bytes);
        grown = false;
    }
    if (grown) {
        live_bytes += bytes - region->bytes;
        region->bytes = bytes;
        pattern_begin(chunks_under(region->start, bytes));
    }
    regions_unlock();
    return grown;
}

/* This also cancels the writing of whatever is still dirty. True if the range is zeroes again. */
static bool give_up_space(struct pool *pool, const struct region *region)
{
    int error = spill_file_discard(&pool->file, pool_offset(pool, region->start), region->bytes);
    if (error == EBADF && !pool->borrowed)
        error = pages_advise(region->start, region->bytes, MADV_REMOVE) == 0 ? 0 : errno;
    if (error == EOPNOTSUPP && pool->disk_bytes == pool->used_chunks * CHUNK_BYTES)
        pool->keeps_space = true;
    else
        pool->disk_bytes -= region->bytes;
    return error == 0;
}

void region_give_back(const struct region *region)
{
    struct pool *pool = pool_touching(region->start, 1);
    const uint64_t offset = pool_offset(pool, region->start);
    dma_announce_free(region->start, region->bytes);
    regions_lock();
    if (pool->use == POOL_FOR_LARGE) {
        pages_advise(region->start, region->bytes, MADV_DONTNEED);
        pattern_end(chunks_under(region->start, region->bytes));
    }
    if (pool->keeps_space || !give_up_space(pool, region))
        pool->has_leftover = true;
    suballocator_free(&pool->space, offset);
    live_bytes -= region->bytes;
    regions_unlock();
}

/* Only pages that were touched can hold anything. */
static void copy_touched_pages(char *to, const char *from, uint64_t bytes)
{
    struct presence presence = {0};
    unsigned char touched[PRESENCE_MOST_PAGES];
    const size_t page = page_bytes();
    for (uint64_t chunk = 0; chunk < bytes; chunk += CHUNK_BYTES) {
        const bool known = presence_of_pages(&presence, from + chunk, CHUNK_BYTES / page, touched);
        for (size_t i = 0; i < CHUNK_BYTES / page; i++) {
            const uint64_t at = chunk + i * page;
            if ((!known || touched[i]) && !pages_all_zero(from + at, page))
                memcpy(to + at, from + at, page);
        }
    }
    presence_close(&presence);
}

static int move_over(struct pool *pool, char *start)
{
    copy_touched_pages(pool->base, start, pool->bytes);
    if (mremap(pool->base, pool->bytes, pool->bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) !=
        start) {
        const int error = errno;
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
    regions_lock();
    *search = disks_survey();
    for (size_t disk = 0; !replaced && disks_choose(search, bytes, &disk);) {
        struct pool *pool = NULL;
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
        live_bytes += bytes;
        pattern_begin(chunks_under(start, bytes));
    }
    regions_unlock();
    return replaced;
}
