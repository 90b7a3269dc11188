#include "shim/spill/internal.h"

/* It names its own addresses, since a reader may meet it just as its pool goes away. */
struct page_marks {
    uintptr_t base;
    uint64_t count;
    _Atomic unsigned char pages[];
};

static size_t table_bytes(uint64_t count)
{
    return sizeof(struct page_marks) + count;
}

bool page_marks_prepare(struct pool *pool)
{
    if (pool->marks)
        return true;
    const uint64_t count = pool->bytes / page_bytes();
    struct page_marks *table = pages_map(table_bytes(count));
    if (!table)
        return false;
    table->base = (uintptr_t)pool->base;
    table->count = count;
    pool->marks = table;
    return true;
}

void page_marks_change(const struct pool *pool, const void *start, uint64_t bytes, unsigned cleared,
                       unsigned set)
{
    struct page_marks *table = pool->marks;
    CHECK(table && table->base == (uintptr_t)pool->base);
    const struct pool_piece range = pool_pieces(pool, start, bytes);
    const uint64_t end = pool_offset(pool, range.end) / page_bytes();
    for (uint64_t page = pool_offset(pool, range.start) / page_bytes(); page < end; page++) {
        const unsigned char marks = (unsigned char)((table->pages[page] & ~cleared) | set);
        atomic_store_explicit(&table->pages[page], marks, memory_order_release);
    }
}

/* The table stays mapped for any reader that has just found it, but takes no more memory. */
void page_marks_drop(struct pool *pool)
{
    struct page_marks *table = atomic_exchange(&pool->marks, NULL);
    if (table)
        pages_advise(table, table_bytes(table->count), MADV_DONTNEED);
}

struct pool_piece pool_pieces(const struct pool *pool, const void *start, uint64_t bytes)
{
    const uintptr_t base = (uintptr_t)pool->base;
    const uintptr_t top = base + pool->bytes;
    const uintptr_t first = min_u64(max_u64(round_down((uintptr_t)start, page_bytes()), base), top);
    const uintptr_t end = round_up(min_u64(add_u64((uintptr_t)start, bytes), top), page_bytes());
    return (struct pool_piece){.start = (char *)first,
                               .table = pool->marks,
                               .end = (char *)(bytes > 0 ? max_u64(first, end) : first)};
}

bool next_piece_of_pool(struct pool_piece *piece)
{
    const struct page_marks *table = piece->table;
    piece->start += piece->bytes;
    piece->bytes = (uint64_t)(piece->end - piece->start);
    piece->marks = 0;
    const uint64_t first = table ? ((uintptr_t)piece->start - table->base) / page_bytes() : 0;
    if (table && first < table->count && piece->bytes > 0) {
        const uint64_t end = min_u64(first + piece->bytes / page_bytes(), table->count);
        uint64_t page = first + 1;
        piece->marks = table->pages[first];
        while (page < end && table->pages[page] == piece->marks)
            page++;
        piece->bytes = (page - first) * page_bytes();
    }
    return piece->bytes > 0;
}

bool next_own_piece(struct pool_piece *piece)
{
    while (next_piece_of_pool(piece))
        if (!(piece->marks & PAGE_CEDED))
            return true;
    return false;
}

struct pool *pool_first_piece(const void *start, uint64_t bytes, struct pool_piece *first)
{
    struct pool *found = NULL;
    for (size_t i = 0; i < pool_count(); i++) {
        struct pool *pool = pool_at(i);
        struct pool_piece piece = pool_pieces(pool, start, bytes);
        if (next_own_piece(&piece) && (!found || piece.start < first->start)) {
            found = pool;
            *first = piece;
        }
    }
    return found;
}

unsigned page_marks_in(const struct pool *pool, const void *start, uint64_t bytes)
{
    unsigned marks = 0;
    for (struct pool_piece piece = pool_pieces(pool, start, bytes); next_piece_of_pool(&piece);)
        marks |= piece.marks;
    return marks;
}

struct page_set own_pages_of(const struct chunk *chunk, struct page_set pages)
{
    if (!chunk->pool->marks)
        return pages;
    const char *start = chunk_address(chunk);
    struct page_set own = {{0}};
    for (struct pool_piece piece = pool_pieces(chunk->pool, start, CHUNK_BYTES);
         next_own_piece(&piece);)
        for (const char *page = piece.start; page < piece.start + piece.bytes; page += page_bytes())
            page_set_add(&own, (int)((size_t)(page - start) / page_bytes()));
    return page_set_intersection(pages, own);
}

int own_pages_advise(const struct pool *pool, const void *start, uint64_t bytes, int advice)
{
    int error = 0;
    for (struct pool_piece piece = pool_pieces(pool, start, bytes); next_own_piece(&piece);)
        error = pages_advise(piece.start, piece.bytes, advice) == 0 ? error : errno;
    return error;
}
