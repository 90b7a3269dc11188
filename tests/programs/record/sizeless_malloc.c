/* An allocator with no malloc_usable_size(). To glibc's, each of its blocks looks vast. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct header {
    size_t bytes;
    uint64_t canary;
};

static _Alignas(16) struct header arena[8 << 20];
static atomic_size_t used_count;

static void *take(size_t bytes)
{
    if (bytes > sizeof arena)
        return NULL;
    const size_t count = 2 + bytes / sizeof *arena;
    const size_t first = atomic_fetch_add(&used_count, count);
    if (first + count > sizeof arena / sizeof *arena)
        return NULL;
    arena[first] = (struct header){bytes, UINT64_C(0x4040404040404040)};
    return &arena[first + 1];
}

void *malloc(size_t bytes)
{
    return take(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return take(count * bytes);
}

void *realloc(void *block, size_t bytes)
{
    void *moved = take(bytes);
    const size_t old_bytes = block ? ((struct header *)block)[-1].bytes : 0;
    return moved && block ? memcpy(moved, block, old_bytes < bytes ? old_bytes : bytes) : moved;
}

void free(void *block)
{
    (void)block;
}
