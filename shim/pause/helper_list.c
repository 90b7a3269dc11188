#include "shim/pause/internal.h"

#include <string.h>
#include <sys/mman.h>

#define STEP_BYTES (64 * KIB)

void *helper_pages_map(size_t bytes)
{
    const long start = RAW(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (raw_failed(start))
        return NULL;
    if (RAW(SYS_madvise, start, bytes, MADV_DONTFORK) == 0 &&
        RAW(SYS_madvise, start, bytes, MADV_WIPEONFORK) == 0)
        return (void *)start;
    RAW(SYS_munmap, start, bytes);
    return NULL;
}

bool helper_list_reserve(struct helper_list *list, size_t count, size_t item_bytes)
{
    if (count * item_bytes <= list->capacity_bytes)
        return true;
    const size_t bytes = round_up(2 * count * item_bytes, STEP_BYTES);
    const long start =
        list->items ? RAW(SYS_mremap, list->items, list->capacity_bytes, bytes, MREMAP_MAYMOVE)
                    : (long)helper_pages_map(bytes);
    if (start == 0 || raw_failed(start))
        return false;
    list->items = (void *)start;
    list->capacity_bytes = bytes;
    return true;
}

bool helper_list_add(struct helper_list *list, const void *item, size_t item_bytes)
{
    if (!helper_list_reserve(list, list->count + 1, item_bytes))
        return false;
    memcpy((char *)list->items + list->count++ * item_bytes, item, item_bytes);
    return true;
}
