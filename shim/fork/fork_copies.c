#include "shim/fork/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/pager/pager.h"
#include "shim/swap/maps/maps.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <unistd.h>

/* Between two steps, the copy is given up if it has been disturbed. */
#define STEP_BYTES (64 * MIB)

enum { EXIT_NO_COPY = 127 };

static struct {
    struct spill_file file;
    size_t disk;
} copy_list[POOLS_MOST];

static struct {
    enum copy_outcome outcome;
    pid_t parent;
    _Atomic uint32_t *told; /* the outcome, in a page that the child shares */
} copies;

static bool needs_copy(const struct pool *pool)
{
    return pool->space.live_count > 0;
}

/* The ranges of a pool that have disk space, in turn. False after the last. */
static bool reserved_extent(const struct pool *pool, size_t index, struct extent *extent)
{
    if (index >= (pool->keeps_space ? 1 : pool->space.live_count))
        return false;
    *extent = pool->keeps_space ? (struct extent){0, pool->disk_bytes} : pool->space.extents[index];
    const uint64_t end = round_up(extent->offset + extent->bytes, CHUNK_BYTES);
    extent->offset = round_down(extent->offset, CHUNK_BYTES);
    extent->bytes = end - extent->offset;
    return true;
}

static int reserve_like(const struct pool *pool, const struct spill_file *file)
{
    int error = 0;
    struct extent extent;
    for (size_t i = 0; !error && reserved_extent(pool, i, &extent); i++)
        error = spill_file_reserve(file, extent.offset, extent.bytes, false);
    return error;
}

static bool reserve_somewhere(size_t index, uint64_t copied_bytes, struct disk_search *search)
{
    const struct pool *pool = pool_at(index);
    struct spill_file *file = &copy_list[index].file;
    *search = disks_survey();
    disks_count_copies(search, copied_bytes);
    for (size_t disk = 0; disks_choose(search, pool->disk_bytes, &disk);) {
        int error = spill_file_create(disks_path(disk), file);
        error = error ? error : reserve_like(pool, file);
        if (!error) {
            copy_list[index].disk = disk;
            return true;
        }
        spill_file_close(file);
        search->refusals[disk] = error_text(error);
    }
    return false;
}

static void explain_no_room(const struct disk_search *search, uint64_t spilled_bytes)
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

static enum copy_outcome explain_failure(int error)
{
    message("fork can't copy the memory that is spilled: %s.", error_text(error));
    return COPY_FAILED;
}

void fork_copies_reserve(void)
{
    CHECK(lock_is_held(LOCK_DISKS) && !copies.told);
    struct disk_search search = {0};
    uint64_t copied_bytes = 0;
    copies.outcome = COPY_MADE;
    spares_release_all();
    for (size_t i = 0; i < pool_count() && copies.outcome != COPY_FAILED; i++) {
        if (!needs_copy(pool_at(i)))
            continue;
        copies.outcome = reserve_somewhere(i, copied_bytes, &search) ? COPY_PENDING : COPY_FAILED;
        if (copies.outcome == COPY_FAILED)
            explain_no_room(&search, search.used_bytes - copied_bytes);
        copied_bytes += pool_at(i)->disk_bytes;
    }
    if (copies.outcome != COPY_PENDING)
        return;
    void *page =
        mmap(NULL, page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        copies.outcome = explain_failure(errno);
    else
        copies.told = page;
}

void fork_copies_begin(void)
{
    if (!copies.told)
        return;
    copies.parent = getpid();
    intrusion_watch_begin();
}

static enum copy_outcome copy_piece(const struct pool *pool, struct pool_piece piece,
                                    const struct spill_file *to)
{
    for (uint64_t done = 0; done < piece.bytes; done += STEP_BYTES) {
        if (intrusion_is_known())
            return COPY_DISTURBED;
        const int error =
            spill_file_copy(&pool->file, pool->base, to, pool_offset(pool, piece.start) + done,
                            min_u64(STEP_BYTES, piece.bytes - done));
        if (error)
            return explain_failure(error);
    }
    return COPY_MADE;
}

static enum copy_outcome copy_pool(const struct pool *pool, const struct spill_file *to)
{
    enum copy_outcome outcome = COPY_MADE;
    struct extent extent;
    for (size_t i = 0; outcome == COPY_MADE && reserved_extent(pool, i, &extent); i++)
        for (struct pool_piece piece = pool_pieces(pool, pool->base + extent.offset, extent.bytes);
             outcome == COPY_MADE && next_own_piece(&piece);)
            if (!(piece.marks & PAGE_WIPED_ON_FORK))
                outcome = copy_piece(pool, piece, to);
    return outcome;
}

static enum copy_outcome copy_pools(void)
{
    uint64_t copied_bytes = 0;
    for (size_t i = 0; i < pool_count(); i++) {
        if (!needs_copy(pool_at(i)))
            continue;
        const enum copy_outcome outcome = copy_pool(pool_at(i), &copy_list[i].file);
        if (outcome != COPY_MADE)
            return outcome;
        copied_bytes += pool_at(i)->disk_bytes;
    }
    if (intrusion_is_possible())
        return COPY_DISTURBED;
    pools_check_writes(true); /* a page that was lost would be missing from the copy too */
    record_count(COUNTER_FORK_COPIED_BYTES, copied_bytes);
    return COPY_MADE;
}

static void forget_page(void)
{
    pages_unmap(copies.told, page_bytes());
    copies.told = NULL;
}

enum copy_outcome fork_copies_make(void)
{
    if (copies.told) {
        copies.outcome = copy_pools();
        intrusion_watch_end();
        *copies.told = copies.outcome;
        RAW(SYS_futex, copies.told, FUTEX_WAKE, INT_MAX);
        forget_page();
    }
    for (size_t i = 0; i < pool_count(); i++)
        spill_file_close(&copy_list[i].file);
    CHECK(copies.outcome != COPY_PENDING);
    return copies.outcome;
}

static void map_copy(const struct pool *pool, uintptr_t start, uintptr_t end, int protection)
{
    if (pool_map_part(pool, (void *)start, end - start, protection, MAP_SHARED))
        return;
    message("a forked child can't map its copy of the spilled memory, and stops here rather "
            "than change its parent's. Fix: raise vm.max_map_count or `ulimit -v`.");
    RAW(SYS_exit_group, EXIT_NO_COPY);
}

/* The child's pass over the addresses of one pool. */
struct adoption {
    struct pool *pool;
    uintptr_t at; /* all below it is done */
};

static void adopt_up_to(struct adoption *adoption, uintptr_t end, int protection)
{
    for (struct pool_piece piece =
             pool_pieces(adoption->pool, (void *)adoption->at, sub_u64(end, adoption->at));
         next_own_piece(&piece);)
        map_copy(adoption->pool, (uintptr_t)piece.start, (uintptr_t)piece.start + piece.bytes,
                 protection);
    adoption->at = max_u64(adoption->at, end);
}

/* A gap before a mapping is memory that the program has kept from its children. */
static bool adopt_mapping(const struct mapping *mapping, const char *name, void *argument)
{
    (void)name;
    struct adoption *adoption = argument;
    const struct pool *pool = adoption->pool;
    if (mapping->start > adoption->at && pool->marks)
        page_marks_change(pool, (void *)adoption->at, mapping->start - adoption->at, 0, PAGE_LOST);
    adoption->at = max_u64(adoption->at, mapping->start);
    adopt_up_to(adoption, mapping->end, mapping->protection);
    return adoption->at < (uintptr_t)pool->base + pool->bytes;
}

static void adopt(struct pool *pool, size_t index)
{
    spill_file_close(&pool->file);
    pool->file = copy_list[index].file;
    pool->disk = copy_list[index].disk;
    copy_list[index].file = (struct spill_file){0};
    struct adoption adoption = {pool, (uintptr_t)pool->base};
    mappings_read(adopt_mapping, &adoption);
    adopt_up_to(&adoption, (uintptr_t)pool->base + pool->bytes, PROT_READ | PROT_WRITE);
    for (const struct chunk *chunk = pool->chunks; chunk < pool->chunks + pool->used_chunks;
         chunk++)
        if (chunk->region == chunk)
            read_around_restore(chunk);
}

/* In a new namespace of process ids, the parent has no number. */
static bool parent_lives(void)
{
    const pid_t parent = getppid();
    return parent == copies.parent || parent == 0;
}

bool fork_copies_adopt(void)
{
    if (copies.told) {
        const struct timespec moment = clock_timespec(SECOND_NS / 10);
        while (*copies.told == COPY_PENDING && parent_lives())
            RAW(SYS_futex, copies.told, FUTEX_WAIT, COPY_PENDING, &moment);
        copies.outcome = *copies.told;
        forget_page();
    }
    for (size_t i = 0; i < pool_count() && copies.outcome == COPY_MADE; i++) {
        if (needs_copy(pool_at(i)))
            adopt(pool_at(i), i);
        else if (pool_at(i)->bytes > 0)
            pool_destroy(pool_at(i));
    }
    return copies.outcome == COPY_MADE;
}
