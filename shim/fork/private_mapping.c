#include "shim/fork/fork.h"

#include "shim/budget/budget.h"
#include "shim/swap/maps/maps.h"
#include "shim/swap/obstacles/obstacles.h"

#include <signal.h>
#include <stdlib.h>

#define WRITER_PATIENCE_NS (10 * SECOND_NS)

enum { PIECES_MOST = 256 };

/*
 * The part of a pool that regions have reached, in pieces that differ in their protection. Ceded
 * pages are in no piece.
 */
struct layout {
    const struct pool *pool;
    uintptr_t base;
    uint64_t bytes;
    uint64_t known_bytes;
    size_t count;
    struct saved_piece {
        uint64_t offset;
        uint64_t bytes;
        int protection;
    } pieces[PIECES_MOST];
};

static bool add_piece(struct layout *layout, struct saved_piece piece)
{
    struct saved_piece *last = layout->count > 0 ? &layout->pieces[layout->count - 1] : NULL;
    if (last && last->protection == piece.protection && last->offset + last->bytes == piece.offset)
        last->bytes += piece.bytes;
    else if (layout->count < PIECES_MOST)
        layout->pieces[layout->count++] = piece;
    else
        return false;
    return true;
}

/* Stops early, with pages unknown, at a page that is not the pool's plain mapping. */
static bool take_mapping(const struct mapping *mapping, const char *name, void *argument)
{
    (void)name;
    struct layout *layout = argument;
    const struct pool *pool = layout->pool;
    const uint64_t end = min_u64(sub_u64(mapping->end, layout->base), layout->bytes);
    for (struct pool_piece own =
             pool_pieces(pool, pool->base + layout->known_bytes, sub_u64(end, layout->known_bytes));
         next_own_piece(&own);)
        if ((uintptr_t)own.start < mapping->start ||
            mapping->offset != mapping->start - layout->base || mapping->is_private ||
            mapping->has_attributes ||
            !add_piece(layout, (struct saved_piece){pool_offset(pool, own.start), own.bytes,
                                                    mapping->protection}))
            return false;
    layout->known_bytes = max_u64(layout->known_bytes, end);
    return layout->known_bytes < layout->bytes;
}

/* If mlockall() has locked it, its pages would be copied once writable, and miss later writes. */
static bool is_locked(uintptr_t fresh)
{
    return RAW(SYS_msync, fresh, 1, MS_ASYNC | MS_INVALIDATE) != 0;
}

static bool protect_alike(const struct layout *layout, uintptr_t fresh)
{
    for (const struct saved_piece *piece = layout->pieces; piece < layout->pieces + layout->count;
         piece++)
        if (RAW(SYS_mprotect, fresh + piece->offset, piece->bytes, piece->protection) != 0)
            return false;
    return true;
}

/* Aborts, since in a pool that is half frozen, eviction would erase what the program wrote. */
static void give_up(long error)
{
    message("fork can't remap the spilled memory (%s), and the program stops here rather than lose "
            "some of it. Fix: raise vm.max_map_count.",
            error_text((int)-error));
    (void)signal(SIGABRT, SIG_DFL);
    abort();
}

/* Unmaps the fresh mapping where it stands for ceded pages. Its moved parts may be anyone's now. */
static void unmap_rest(const struct layout *layout, uintptr_t fresh)
{
    uint64_t at = 0;
    for (size_t i = 0; i <= layout->count; i++) {
        const struct saved_piece piece =
            i < layout->count ? layout->pieces[i] : (struct saved_piece){.offset = layout->bytes};
        if (piece.offset > at)
            RAW(SYS_munmap, fresh + at, piece.offset - at);
        at = piece.offset + piece.bytes;
    }
}

/*
 * Other threads find either mapping, and both show the same pages. No move adds to the number of
 * mappings, so only the first can be refused.
 */
static bool move_over(const struct layout *layout, uintptr_t fresh)
{
    for (const struct saved_piece *piece = layout->pieces; piece < layout->pieces + layout->count;
         piece++) {
        const uintptr_t target = layout->base + piece->offset;
        const long result = RAW(SYS_mremap, fresh + piece->offset, piece->bytes, piece->bytes,
                                MREMAP_MAYMOVE | MREMAP_FIXED, target);
        if (!raw_failed(result))
            continue;
        if (piece > layout->pieces || RAW(SYS_msync, target, piece->bytes, MS_ASYNC) != 0)
            give_up(result);
        return false;
    }
    return true;
}

/*
 * Another process's write may be on its way into a shared page. If the program got a copy of that
 * page first, the write would be lost. The swap may not have heard yet that a rank lacks the gate.
 */
static bool move_between_writes(const struct layout *layout, uintptr_t fresh)
{
    long held = -1;
    const bool is_moved = write_gate_shut_here(&held, WRITER_PATIENCE_NS) &&
                          !(swap_summary().can_swap && ranks_obstacle() == OBSTACLE_MPI) &&
                          move_over(layout, fresh);
    write_gate_open_here(held);
    return is_moved;
}

int private_mapping_replace(const struct pool *pool)
{
    static struct layout layout;
    CHECK(pool_gate_is_ours());
    layout = (struct layout){
        .pool = pool, .base = (uintptr_t)pool->base, .bytes = pool->used_chunks * CHUNK_BYTES};
    const int fd = descriptor_get(&pool->file.cached);
    if (fd < 0 || !mappings_read_in_full(take_mapping, &layout) ||
        layout.known_bytes < layout.bytes)
        return -1;
    /* It is mapped before it is listed, or the helper could strike it off the list again. */
    const long fresh =
        RAW(SYS_mmap, NULL, layout.bytes, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (raw_failed(fresh))
        return -1;
    const bool is_usable = !is_locked((uintptr_t)fresh);
    if (is_usable)
        core_dump_include((uintptr_t)fresh, layout.bytes, PROT_NONE);
    const bool is_ready = is_usable && protect_alike(&layout, (uintptr_t)fresh);
    const int index = is_ready ? swapped_file_list(fd) : -1;
    if (index < 0 || !move_between_writes(&layout, (uintptr_t)fresh)) {
        RAW(SYS_munmap, fresh, layout.bytes);
        return -1;
    }
    unmap_rest(&layout, (uintptr_t)fresh);
    swapped_ranges_forget();
    return index;
}
