#include "shim/alloc/internal.h"

#include "shim/os/sandbox/sandbox.h"

#include <sys/uio.h>

#define RING_ENTRY_BYTES 16
#define REGISTER_BY_RING_NUMBER (1U << 31)

struct buffers_with_tags {
    uint32_t count, flags;
    uint64_t reserved, buffers;
};

struct buffers_update {
    uint32_t offset, reserved;
    uint64_t buffers, tags;
    uint32_t count, more_reserved;
};

struct buffer_ring {
    uint64_t start;
    uint32_t entries, flags;
};

/* Tries both ends. An argument that can't be read is left for the kernel to refuse. */
static bool can_be_read(const void *start, size_t bytes)
{
    return word_is_readable((uintptr_t)start) &&
           word_is_readable((uintptr_t)start + bytes - sizeof(uint64_t));
}

/*
 * The ring ends the swap, so an overlay may come between our look and the system call. It leaves
 * alone each chunk of a block that has a page mapped, and a read maps one at no cost in memory.
 */
static void keep_from_overlays(uintptr_t start, uint64_t bytes)
{
    (void)word_is_readable(round_down(start, page_bytes()));
    /* That page may be the one that the block shares with its neighbour, which does not count. */
    uintptr_t at = round_up(start, page_bytes());
    while (at < add_u64(start, bytes) && word_is_readable(at))
        at = round_down(at, CHUNK_BYTES) + CHUNK_BYTES;
}

/* Makes it anonymous, as older kernels need, if nobody else runs. Otherwise makes it private. */
static bool prepare_range(const void *start, uint64_t bytes)
{
    dma_expect_fixed_buffers();
    keep_from_overlays((uintptr_t)start, bytes);
    if (!pool_touching(start, bytes))
        return true;
    return (thread_is_programs_only() ? spilled_pages_make_anonymous
                                      : spilled_pages_make_private)(start, bytes);
}

static bool prepare_list(uint64_t address, unsigned count)
{
    const struct iovec *buffers = (const struct iovec *)(uintptr_t)address;
    for (unsigned i = 0; i < count && can_be_read(&buffers[i], sizeof *buffers); i++)
        if (!prepare_range(buffers[i].iov_base, buffers[i].iov_len))
            return false;
    return true;
}

bool fixed_buffers_prepare(unsigned operation, const void *argument, unsigned count)
{
    const struct buffers_with_tags *tagged = argument;
    const struct buffers_update *update = argument;
    const struct buffer_ring *ring = argument;
    if (has_withdrawn())
        return true;
    switch (operation & ~REGISTER_BY_RING_NUMBER) {
    case REGISTER_BUFFERS:
        return prepare_list((uintptr_t)argument, count);
    case REGISTER_BUFFERS_WITH_TAGS:
        return !can_be_read(tagged, sizeof *tagged) || prepare_list(tagged->buffers, tagged->count);
    case REGISTER_BUFFERS_UPDATE:
        return !can_be_read(update, sizeof *update) || prepare_list(update->buffers, update->count);
    case REGISTER_BUFFER_RING:
        return !can_be_read(ring, sizeof *ring) ||
               prepare_range((const void *)(uintptr_t)ring->start,
                             (uint64_t)ring->entries * RING_ENTRY_BYTES);
    default:
        return true;
    }
}
