#include "shim/fork/fork_copies.h"

#include "config/size.h"
#include "shim/alloc/regions.h"
#include "shim/alloc/reservations.h"
#include "shim/pager/read_around.h"
#include "shim/record/record.h"

#include <sys/mman.h>
#include <unistd.h>

enum { EXIT_NO_COPY = 127 };

static struct {
    struct spill_file file;
    size_t disk;
} copies[POOLS_MOST];

static int copy_pool(const struct pool *pool, const struct spill_file *to)
{
    if (pool->keeps_space)
        return spill_file_copy(&pool->file, pool->base, to, 0, pool->disk_bytes);
    int error = 0;
    for (size_t i = 0; i < pool->space.live_count && !error; i++) {
        const struct extent *extent = &pool->space.extents[i];
        error = spill_file_copy(&pool->file, pool->base, to, extent->offset, extent->bytes);
    }
    return error;
}

static bool copy_somewhere(size_t index, uint64_t copied_bytes, struct disk_search *search)
{
    const struct pool *pool = pool_at(index);
    *search = disks_survey();
    disks_count_copies(search, copied_bytes);
    for (size_t disk = 0; disks_choose(search, pool->disk_bytes, &disk);) {
        int error = spill_file_create(disks_path(disk), &copies[index].file);
        error = error ? error : copy_pool(pool, &copies[index].file);
        if (!error) {
            copies[index].disk = disk;
            record_count(COUNTER_FORK_COPIED_BYTES, pool->disk_bytes);
            return true;
        }
        spill_file_close(&copies[index].file);
        search->refusals[disk] = error_text(error);
    }
    return false;
}

static void explain_no_copy(const struct disk_search *search, uint64_t spilled_bytes)
{
    struct text text = {.length = 0};
    text_add(&text, "fork needs a copy of the %s that is spilled, and it fits nowhere.\n",
             SIZE(spilled_bytes));
    disks_explain(search, &text);
    text_add(&text,
             "  Fix: allow %s of disk in all, through SPILLWAY_DIRS and SPILLWAY_SPILL_LIMIT.",
             SIZE(2 * spilled_bytes));
    message("%s", text.bytes);
}

bool fork_copies_make(void)
{
    struct disk_search search = {0};
    uint64_t copied_bytes = 0;
    spares_release_all();
    for (size_t i = 0; i < pool_count(); i++) {
        if (pool_at(i)->space.live_count == 0)
            continue;
        if (!copy_somewhere(i, copied_bytes, &search)) {
            fork_copies_drop();
            explain_no_copy(&search, search.used_bytes - copied_bytes);
            return false;
        }
        copied_bytes += pool_at(i)->disk_bytes;
    }
    pools_check_writes(true); /* a page that was lost would be missing from the copy too */
    return true;
}

void fork_copies_drop(void)
{
    for (size_t i = 0; i < pool_count(); i++)
        spill_file_close(&copies[i].file);
}

static void map_copy(struct pool *pool)
{
    const void *mapped = mmap(pool->base, pool->bytes, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_FIXED, pool->file.cached.number, 0);
    if (mapped == MAP_FAILED) {
        message("a forked child can't map its copy of the spilled memory, and stops here rather "
                "than change its parent's. Fix: raise vm.max_map_count or `ulimit -v`.");
        _exit(EXIT_NO_COPY);
    }
    for (const struct chunk *chunk = pool->chunks; chunk < pool->chunks + pool->used_chunks;
         chunk++)
        if (chunk->region == chunk)
            read_around_restore(chunk);
}

void fork_copies_adopt(void)
{
    for (size_t i = 0; i < pool_count(); i++) {
        struct pool *pool = pool_at(i);
        if (pool->bytes == 0)
            continue;
        if (pool->space.live_count == 0) {
            pool_destroy(pool);
            continue;
        }
        spill_file_close(&pool->file);
        pool->file = copies[i].file;
        copies[i].file = (struct spill_file){0};
        pool->sealed = pool->borrowed = !pool->file.cached.open;
        if (!pool->sealed) {
            pool->disk = copies[i].disk;
            map_copy(pool);
        }
    }
}
