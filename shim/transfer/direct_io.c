#include "shim/transfer/internal.h"

#include "shim/budget/budget.h"

#include <linux/magic.h>

static bool may_read(const struct spill_file *file)
{
    return !budget_window().keeps_page_cache &&
           (file->filesystem == EXT4_SUPER_MAGIC || file->filesystem == XFS_SUPER_MAGIC) &&
           !dma_is_possible();
}

static bool may_write(const struct spill_file *file, const struct transfer *transfer)
{
    return may_read(file) && page_bytes() == 4 * KIB && !transfer->call_uses_mapping;
}

int direct_io_descriptor(const struct pool *pool, const struct transfer *transfer)
{
    const struct spill_file *file = &pool->file;
    const bool allowed =
        transfer->direction == TRANSFER_LOAD ? may_read(file) : may_write(file, transfer);
    return allowed ? descriptor_get(&file->direct) : -1;
}

struct address_range direct_io_writable(const char *result, uint64_t bytes)
{
    const uintptr_t start = round_up((uintptr_t)result, CHUNK_BYTES);
    return (struct address_range){
        start, max_u64(start, round_down((uintptr_t)result + bytes, CHUNK_BYTES))};
}
