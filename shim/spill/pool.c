#include "shim/spill/internal.h"

#include "shim/os/threads/threads.h"

#include <errno.h>

static struct pool storage[POOLS_MOST];
static struct pool *_Atomic published[POOLS_MOST];
static atomic_size_t count;
static uint32_t last_number;

size_t pool_count(void)
{
    return atomic_load_explicit(&count, memory_order_acquire);
}

struct pool *pool_at(size_t index)
{
    static struct pool none;
    struct pool *pool = atomic_load_explicit(&published[index], memory_order_acquire);
    return pool ? pool : &none;
}

struct pool *pool_numbered(uint32_t number)
{
    for (size_t i = 0; i < pool_count(); i++)
        if (pool_at(i)->number == number && number != 0)
            return pool_at(i);
    return NULL;
}

static bool has_own_page_in(const struct pool *pool, const void *start, uint64_t bytes)
{
    if (!pool->marks)
        return true;
    struct pool_piece piece = pool_pieces(pool, start, bytes);
    return next_own_piece(&piece);
}

struct pool *pool_touching(const void *start, uint64_t bytes)
{
    for (size_t i = pool_count(); i-- > 0 && bytes > 0;) {
        struct pool *pool = pool_at(i);
        if ((uintptr_t)start < (uintptr_t)pool->base + pool->bytes &&
            (uintptr_t)pool->base < add_u64((uintptr_t)start, bytes) &&
            has_own_page_in(pool, start, bytes))
            return pool;
    }
    return NULL;
}

struct pool *pool_backing(const void *start, uint64_t bytes)
{
    struct pool *pool = pool_touching(start, bytes);
    return pool && (page_marks_in(pool, start, bytes) & PAGE_CEDED) ? NULL : pool;
}

bool pool_holds(const void *start, uint64_t bytes)
{
    const struct pool *pool = pool_backing(start, bytes);
    return pool && (const char *)start >= pool->base &&
           add_u64(pool_offset(pool, start), bytes) <= pool->bytes;
}

struct chunk_range chunks_under(const void *start, uint64_t bytes)
{
    const struct pool *pool = pool_touching(start, bytes);
    if (!pool)
        return (struct chunk_range){0};
    const uint64_t first = sub_u64((uintptr_t)start, (uintptr_t)pool->base) / CHUNK_BYTES;
    const uint64_t end_offset = add_u64((uintptr_t)start, bytes) - (uintptr_t)pool->base;
    const uint64_t end = min_u64(divide_up(end_offset, CHUNK_BYTES), pool->used_chunks);
    return (struct chunk_range){pool->chunks + min_u64(first, end), pool->chunks + end};
}

void pools_check_writes(bool thorough)
{
    const struct reentry_guard guard = reentry_guard_begin();
    for (size_t i = 0; i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        const int fd = descriptor_get(&pool->file.cached);
        writeback_require(fd, writeback_error(fd));
        if (thorough && is_on_overlay(&pool->file))
            writeback_require(fd, writeback_through_mapping(pool->base, page_bytes()));
    }
    reentry_guard_end(guard);
}

static char *map_aligned(int fd, uint64_t bytes)
{
    char *room = mmap(NULL, bytes + CHUNK_BYTES, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    const size_t lead = round_up((uintptr_t)room, CHUNK_BYTES) - (uintptr_t)room;
    char *base = mmap(room + lead, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
    const int error = errno;
    if (base == MAP_FAILED) {
        munmap(room, bytes + CHUNK_BYTES);
        errno = error;
        return NULL;
    }
    if (lead > 0)
        munmap(room, lead);
    munmap(base + bytes, CHUNK_BYTES - lead);
    return base;
}

static size_t chunk_table_bytes(const struct pool *pool)
{
    return pool->bytes / CHUNK_BYTES * sizeof *pool->chunks;
}

int pool_create(const char *folder, char *base, uint64_t bytes, size_t most_regions,
                struct pool **pool)
{
    struct pool *made = storage;
    while (made < storage + POOLS_MOST && made->bytes > 0)
        made++;
    if (made == storage + POOLS_MOST)
        return POOLS_EXHAUSTED;
    int error = spill_file_create(folder, &made->file);
    if (error)
        return error;
    made->number = ++last_number;
    made->bytes = bytes;
    made->base = base ? base : map_aligned(made->file.cached.number, bytes);
    error = made->base ? ENOMEM : errno;
    made->chunks = pages_map(chunk_table_bytes(made));
    struct extent *extents = pages_map(most_regions * sizeof *extents);
    suballocator_init(&made->space, bytes, extents, most_regions);
    if (!made->base || !made->chunks || !extents || (base && !page_marks_prepare(made))) {
        made->base = base ? NULL : made->base;
        pool_destroy(made);
        return error;
    }
    if (base)
        page_marks_change(made, base, bytes, 0, PAGE_LOST);
    else /* a core dump would take all of it, however little is in use */
        pages_advise(made->base, bytes, MADV_DONTDUMP);
    *pool = made;
    return 0;
}

void pool_publish(struct pool *pool)
{
    const size_t index = (size_t)(pool - storage);
    CHECK(!published[index] && (uintptr_t)pool->base % CHUNK_BYTES == 0);
    atomic_store_explicit(&published[index], pool, memory_order_release);
    if (index >= pool_count())
        atomic_store_explicit(&count, index + 1, memory_order_release);
}

static void unmap_own_pages(const struct pool *pool, uint64_t offset, uint64_t bytes)
{
    for (struct pool_piece piece = pool_pieces(pool, pool->base + offset, bytes);
         next_own_piece(&piece);)
        pages_unmap(piece.start, piece.bytes);
}

static void vacate(struct pool *pool)
{
    page_marks_drop(pool);
    pages_unmap(pool->chunks, chunk_table_bytes(pool));
    pages_unmap(pool->space.extents, pool->space.extent_capacity * sizeof(struct extent));
    *pool = (struct pool){0};
}

void pool_destroy(struct pool *pool)
{
    atomic_store(&published[pool - storage], NULL);
    if (pool->base)
        unmap_own_pages(pool, 0, pool->bytes);
    spill_file_close(&pool->file);
    vacate(pool);
}

bool pool_map_part(const struct pool *pool, void *start, uint64_t bytes, int protection,
                   int sharing)
{
    const void *mapped = mmap(start, bytes, protection, sharing | MAP_FIXED,
                              descriptor_get(&pool->file.cached), (off_t)pool_offset(pool, start));
    // cppcheck-suppress memleak ; it is a part of the pool
    return mapped == start;
}

void pool_retire(struct pool *pool)
{
    CHECK(pool_gate_is_ours());
    atomic_store(&published[pool - storage], NULL);
    uint64_t start = 0;
    for (size_t i = 0; i <= pool->space.live_count; i++) {
        const struct extent next =
            i < pool->space.live_count ? pool->space.extents[i] : (struct extent){pool->bytes, 0};
        CHECK(next.offset >= start);
        unmap_own_pages(pool, start, next.offset - start);
        start = next.offset + next.bytes;
    }
    vacate(pool);
}
