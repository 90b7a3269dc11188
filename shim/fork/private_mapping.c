#include "shim/fork/private_mapping.h"

#include "shim/os/message.h"
#include "shim/os/raw.h"
#include "shim/swap/core_dump.h"
#include "shim/swap/swapped.h"

#include <signal.h>
#include <stdlib.h>

enum { PIECES_MOST = 256 };

/* The part of a pool that regions have reached, in pieces that differ in their protection. */
struct layout {
    uintptr_t base;
    uint64_t bytes;
    uint64_t known_bytes;
    size_t count;
    struct piece {
        uint64_t offset;
        uint64_t bytes;
        int protection;
    } pieces[PIECES_MOST];
};

static bool take_area(const struct area *area, const char *name, void *argument)
{
    (void)name;
    struct layout *layout = argument;
    const uint64_t offset = layout->known_bytes;
    if (area->end <= layout->base)
        return true;
    if (area->start != layout->base + offset || area->offset != offset || area->is_private ||
        area->has_attributes || layout->count == PIECES_MOST)
        return false;
    if (layout->count == 0 || layout->pieces[layout->count - 1].protection != area->protection)
        layout->pieces[layout->count++] = (struct piece){offset, 0, area->protection};
    layout->known_bytes = min_u64(area->end - layout->base, layout->bytes);
    layout->pieces[layout->count - 1].bytes += layout->known_bytes - offset;
    return layout->known_bytes < layout->bytes;
}

/* After mlockall(), its pages would be copied once it was writable, and miss any later write. */
static bool is_locked(uintptr_t fresh)
{
    return RAW(SYS_msync, fresh, 1, MS_ASYNC | MS_INVALIDATE) != 0;
}

static bool protect_alike(const struct layout *layout, uintptr_t fresh)
{
    for (const struct piece *piece = layout->pieces; piece < layout->pieces + layout->count;
         piece++)
        if (RAW(SYS_mprotect, fresh + piece->offset, piece->bytes, piece->protection) != 0)
            return false;
    return true;
}

/* Half of a pool can't be frozen: eviction would erase what the program wrote to that half. */
static void give_up(long error)
{
    message("fork can't remap the spilled memory (%s), and the program stops here rather than lose "
            "some of it. Fix: raise vm.max_map_count.",
            error_text((int)-error));
    (void)signal(SIGABRT, SIG_DFL);
    abort();
}

/*
 * Other threads find either mapping, and both show the same pages. No move adds to the number of
 * areas, so only the first can be refused.
 */
static bool move_over(const struct layout *layout, uintptr_t fresh)
{
    for (const struct piece *piece = layout->pieces; piece < layout->pieces + layout->count;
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

int private_mapping_replace(const struct pool *pool)
{
    static struct layout layout;
    layout =
        (struct layout){.base = (uintptr_t)pool->base, .bytes = pool->used_chunks * CHUNK_BYTES};
    const int fd = descriptor_get(&pool->file.cached);
    if (fd < 0 || !areas_read_in_full(take_area, &layout) || layout.known_bytes < layout.bytes)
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
    if (index < 0 || !move_over(&layout, (uintptr_t)fresh)) {
        RAW(SYS_munmap, fresh, layout.bytes);
        return -1;
    }
    swapped_ranges_forget();
    return index;
}
