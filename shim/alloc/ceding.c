#include "shim/alloc/internal.h"

#include "shim/os/sandbox/sandbox.h"
#include "shim/pager/pager.h"
#include "shim/swap/maps/maps.h"

#define CLEARING_STEP_BYTES (8 * MIB)

bool concerns_a_pool(const void *start, uint64_t bytes)
{
    for (size_t i = 0; i < pool_count(); i++)
        for (struct pool_piece piece = pool_pieces(pool_at(i), start, bytes);
             next_piece_of_pool(&piece);)
            if (!(piece.marks & PAGE_LOST))
                return true;
    return false;
}

static bool lies_in(const struct pool *pool, const void *start, uint64_t bytes)
{
    const struct pool_piece range = pool_pieces(pool, start, bytes);
    return range.start < range.end;
}

static bool prepare_marks(const void *start, uint64_t bytes)
{
    for (size_t i = 0; i < pool_count(); i++)
        if (lies_in(pool_at(i), start, bytes) && !page_marks_prepare(pool_at(i)))
            return false;
    return true;
}

static void change_marks(const void *start, uint64_t bytes, unsigned cleared, unsigned set)
{
    CHECK(lock_is_held(LOCK_DISKS));
    for (size_t i = 0; i < pool_count(); i++)
        if (lies_in(pool_at(i), start, bytes))
            page_marks_change(pool_at(i), start, bytes, cleared, set);
}

/* Takes disks_lock(), so that no pool is frozen and no region is carved out or given back. */
static struct reentry_guard lock_pools(void)
{
    signal_hold_begin_or_borrow();
    const struct reentry_guard guard = reentry_guard_begin();
    disks_lock();
    return guard;
}

static void unlock_pools(struct reentry_guard guard, int error)
{
    disks_unlock();
    guard.saved_errno = error ? error : guard.saved_errno;
    reentry_guard_end(guard);
    signal_hold_end();
}

bool spilled_pages_mark(const void *start, uint64_t bytes, unsigned cleared, unsigned set)
{
    if (!pool_touching(start, bytes))
        return true;
    const struct reentry_guard guard = lock_pools();
    const bool has_marks = prepare_marks(start, bytes);
    if (has_marks)
        change_marks(start, bytes, cleared, set);
    unlock_pools(guard, has_marks ? 0 : ENOMEM);
    return has_marks;
}

bool cession_begin(struct cession *cession, void *start, uint64_t bytes)
{
    *cession = (struct cession){.start = start};
    trials_end_in(start, bytes);
    if (!concerns_a_pool(start, bytes))
        return true;
    cession->guard = lock_pools();
    if (!prepare_marks(start, bytes)) {
        unlock_pools(cession->guard, ENOMEM);
        return false;
    }
    cession->bytes = bytes;
    pager_lock_round();
    change_marks(start, bytes, 0, PAGE_CEDING);
    pager_unlock_round();
    return true;
}

static bool is_within_one_region(const struct pool *pool, struct pool_piece range)
{
    const struct extent *extents = pool->space.extents;
    for (const struct extent *one = extents; one < extents + pool->space.live_count; one++)
        if (one->offset <= pool_offset(pool, range.start) &&
            pool_offset(pool, range.end) <= one->offset + one->bytes)
            return true;
    return false;
}

/* Seals a pool if the program took pages outside its blocks, since no free() gives those back. */
static void seal_pools_with_ceded_space(const void *start, uint64_t bytes)
{
    for (size_t i = 0; i < pool_count(); i++) {
        struct pool *pool = pool_at(i);
        if (lies_in(pool, start, bytes) &&
            !is_within_one_region(pool, pool_pieces(pool, start, bytes)))
            pool->sealed = true;
    }
}

/* Marks unmapped pages as lost. Before Linux 6.12, a mapping that fails may leave such holes. */
static void note_holes(const struct cession *cession)
{
    for (size_t i = 0; i < pool_count(); i++)
        for (struct pool_piece piece = pool_pieces(pool_at(i), cession->start, cession->bytes);
             next_piece_of_pool(&piece);)
            if (RAW(SYS_msync, piece.start, piece.bytes, MS_ASYNC) == -ENOMEM) {
                page_marks_change(pool_at(i), piece.start, piece.bytes, 0, PAGE_LOST);
                seal_pools_with_ceded_space(piece.start, piece.bytes);
            }
}

void cession_end(struct cession *cession, enum cession_outcome outcome)
{
    if (cession->bytes == 0)
        return;
    const int error = outcome == CESSION_FAILED ? errno : 0;
    if (outcome == CESSION_FAILED) {
        if (!has_withdrawn())
            note_holes(cession);
        change_marks(cession->start, cession->bytes, PAGE_CEDING, 0);
    } else {
        seal_pools_with_ceded_space(cession->start, cession->bytes);
        change_marks(cession->start, cession->bytes, ~(unsigned)PAGE_LOST,
                     outcome == CESSION_REPLACED ? PAGE_REPLACED : PAGE_LOST);
    }
    unlock_pools(cession->guard, error);
}

/* One piece of a pool, all of one protection, that is being ceded. */
typedef bool replacement(const struct pool *pool, struct pool_piece piece, int protection);

static bool replace_with_copy(const struct pool *pool, struct pool_piece piece, int protection)
{
    (void)pool;
    char *copy = pages_map(piece.bytes);
    bool is_done = copy && mprotect(piece.start, piece.bytes, protection | PROT_READ) == 0;
    for (uint64_t at = 0; is_done && at < piece.bytes; at += page_bytes()) {
        if (!pages_all_zero(piece.start + at, page_bytes()))
            memcpy(copy + at, piece.start + at, page_bytes());
        if ((at + page_bytes()) % CHUNK_BYTES == 0) /* the pager no longer does this */
            pages_advise(piece.start + at + page_bytes() - CHUNK_BYTES, CHUNK_BYTES, MADV_DONTNEED);
    }
    is_done = is_done && mprotect(copy, piece.bytes, protection) == 0 &&
              (!(piece.marks & PAGE_WIPED_ON_FORK) ||
               RAW(SYS_madvise, copy, piece.bytes, MADV_WIPEONFORK) == 0) &&
              !raw_failed(RAW(SYS_mremap, copy, piece.bytes, piece.bytes,
                              MREMAP_MAYMOVE | MREMAP_FIXED, piece.start));
    if (!is_done) {
        pages_unmap(copy, piece.bytes);
        mprotect(piece.start, piece.bytes, protection);
    }
    return is_done;
}

/*
 * Writing to a page copies it, so that it no longer depends on the file. That is then cleared,
 * since a page that the program discards shows the file again. So pages of zeroes need no copy.
 */
static bool replace_with_private_mapping(const struct pool *pool, struct pool_piece piece,
                                         int protection)
{
    if (!(protection & PROT_WRITE) || (piece.marks & PAGE_WIPED_ON_FORK))
        return replace_with_copy(pool, piece, protection);
    if (!pool_map_part(pool, piece.start, piece.bytes, protection, MAP_PRIVATE))
        return false;
    for (uint64_t done = 0; done < piece.bytes; done += CLEARING_STEP_BYTES) {
        char *start = piece.start + done;
        const uint64_t bytes = min_u64(CLEARING_STEP_BYTES, piece.bytes - done);
        for (uint64_t at = 0; at < bytes; at += page_bytes())
            if (!pages_all_zero(start + at, page_bytes()))
                __atomic_fetch_add((volatile char *)start + at, 0, __ATOMIC_RELAXED);
        (void)spill_file_clear(&pool->file, pool_offset(pool, start), bytes);
    }
    return true;
}

/* Ends the piece where its protection changes. Without /proc, it is taken to be the usual. */
static int protection_at_start(struct pool_piece *piece)
{
    struct mapping mapping;
    if (!mapping_after((uintptr_t)piece->start, &mapping) || mapping.end <= (uintptr_t)piece->start)
        return PROT_READ | PROT_WRITE;
    piece->bytes = min_u64(piece->bytes, mapping.end - (uintptr_t)piece->start);
    return mapping.protection;
}

static bool replace_pieces(const char *start, uint64_t bytes, replacement *replace)
{
    trials_end_in(start, bytes);
    if (!pool_touching(start, bytes) || has_withdrawn())
        return true;
    bool is_done = true;
    signal_hold_begin_or_borrow();
    pool_gate_enter(VISIT_BRIEF);
    struct pool_piece piece;
    for (const struct pool *pool; is_done && (pool = pool_first_piece(start, bytes, &piece));) {
        const int protection = protection_at_start(&piece);
        struct cession cession;
        is_done = cession_begin(&cession, piece.start, piece.bytes);
        is_done = is_done && replace(pool, piece, protection);
        cession_end(&cession, is_done ? CESSION_REPLACED : CESSION_FAILED);
    }
    pool_gate_exit(VISIT_BRIEF);
    signal_hold_end();
    return is_done;
}

bool spilled_pages_make_anonymous(const void *start, uint64_t bytes)
{
    return replace_pieces(start, bytes, replace_with_copy);
}

bool spilled_pages_make_private(const void *start, uint64_t bytes)
{
    return replace_pieces(start, bytes, replace_with_private_mapping);
}

static bool map_afresh(const struct pool *pool, struct pool_piece piece)
{
    if (pool_map_part(pool, piece.start, piece.bytes, PROT_READ | PROT_WRITE, MAP_SHARED)) {
        page_marks_change(pool, piece.start, piece.bytes, ~0U, 0);
        return true;
    }
    pager_lock_round();
    page_marks_change(pool, piece.start, piece.bytes, ~0U, PAGE_LOST);
    pager_unlock_round();
    pages_unmap(piece.start, piece.bytes);
    return false;
}

bool spilled_pages_reset(const struct pool *pool, char *start, uint64_t bytes)
{
    CHECK(lock_is_held(LOCK_DISKS));
    bool is_reusable = true;
    for (struct pool_piece piece = pool_pieces(pool, start, bytes); next_piece_of_pool(&piece);)
        is_reusable &= piece.marks == 0 ? pages_reset(piece.start, piece.bytes)
                                        : !(piece.marks & PAGE_LOST) && map_afresh(pool, piece);
    return is_reusable;
}

/* Undoes locks and protections. We don't note those, but this costs little where there are none. */
bool pages_reset(char *start, uint64_t bytes)
{
    (void)munlock(start, bytes);
    return RAW(SYS_mprotect, start, bytes, PROT_READ | PROT_WRITE) == 0;
}
