#include "shim/spill/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/record/record.h"

#include <sys/stat.h>

static struct lock lock = LOCK_INITIALIZER(LOCK_DISKS);
static struct folders folders;
static uint64_t bandwidths[FOLDERS_MOST];
static size_t measured; /* how many of those have been looked up */
static bool found;
static size_t first_count; /* the folders after these replace lost ones */
static bool was_lost[FOLDERS_MOST];
static bool noted[FOLDERS_MOST];
static _Atomic uint64_t swap_bytes[FOLDERS_MOST];

void disks_lock(void)
{
    lock_take(&lock);
}

bool disks_try_lock(void)
{
    return lock_try(&lock);
}

void disks_unlock(void)
{
    lock_release(&lock);
}

void disks_set_swap_use(size_t disk, uint64_t bytes)
{
    swap_bytes[disk] = bytes;
}

static uint64_t used_on(dev_t device)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < pool_count(); i++)
        if (folders.list[pool_at(i)->disk].device == device)
            bytes += pool_at(i)->disk_bytes;
    for (size_t i = 0; i < folders.count; i++)
        bytes += folders.list[i].device == device ? swap_bytes[i] : 0;
    return bytes;
}

/* What pools count on, but the disk still calls free because it can't reserve space. */
static uint64_t unreserved_on(const struct folder *folder)
{
    enum { STAT_BLOCK_BYTES = 512 };
    uint64_t bytes = 0;
    for (size_t i = 0; folder->kind == FOLDER_COPY_ON_WRITE && i < pool_count(); i++) {
        const struct pool *pool = pool_at(i);
        struct stat status;
        if (folders.list[pool->disk].device != folder->device)
            continue;
        const bool is_known = fstat(descriptor_get(&pool->file.cached), &status) == 0;
        bytes +=
            sub_u64(pool->disk_bytes, is_known ? (uint64_t)status.st_blocks * STAT_BLOCK_BYTES : 0);
    }
    return bytes;
}

static uint64_t room_on(const struct folder *folder, uint64_t free_bytes, uint64_t all_used_bytes)
{
    const uint64_t limit_bytes = settings()->spill_limit_bytes;
    if (limit_bytes != UNBOUNDED)
        return min_u64(free_bytes, sub_u64(limit_bytes, all_used_bytes));
    const uint64_t used_bytes = used_on(folder->device);
    return sub_u64(add_u64(free_bytes, used_bytes) / 10 * 9, used_bytes);
}

static void find_folders(void)
{
    folders_find(settings()->dirs, &folders);
    if (*folders.left_out)
        message("only the first %d spill folders are used, and not %s.", FOLDERS_NAMED_MOST,
                folders.left_out);
    first_count = folders.count;
    found = true;
}

static bool any_is_usable(void)
{
    for (size_t i = 0; i < folders.count; i++)
        if (!folders.list[i].unusable)
            return true;
    return false;
}

/*
 * A folder may be removed, or become read-only, while the job runs. The files that are open there
 * live on. Folders that the user named are replaced by the defaults only once none is left.
 */
static void check_folders(void)
{
    bool any_lost = false;
    for (size_t i = 0; i < folders.count; i++) {
        struct folder *folder = &folders.list[i];
        if (folder->unusable && !was_lost[i])
            continue;
        folder->unusable = folder_obstacle(folder);
        if (folder->unusable && !was_lost[i]) {
            message("can no longer spill to %s: %s. What is spilled there is safe.", folder->path,
                    folder->unusable);
            was_lost[i] = any_lost = true;
        }
    }
    if (any_lost && (!*settings()->dirs || !any_is_usable()))
        folders_add_defaults(&folders);
}

struct disk_search disks_survey_for_swap(void)
{
    if (found)
        check_folders();
    else
        find_folders();
    for (; measured < folders.count; measured++)
        bandwidths[measured] = tuning_disk_bandwidth(folders.list[measured].path);
    struct disk_search search = {0};
    for (size_t i = 0; i < pool_count(); i++)
        search.used_bytes += pool_at(i)->disk_bytes;
    for (size_t i = 0; i < folders.count; i++)
        search.used_bytes += swap_bytes[i];
    for (size_t i = 0; i < folders.count; i++) {
        const struct folder *folder = &folders.list[i];
        search.refusals[i] = folder->unusable;
        search.free_bytes[i] = sub_u64(folder_free_bytes(folder), unreserved_on(folder));
        search.room_bytes[i] = room_on(folder, search.free_bytes[i], search.used_bytes);
    }
    return search;
}

struct disk_search disks_survey(void)
{
    struct disk_search search = disks_survey_for_swap();
    for (size_t i = 0; i < folders.count; i++) {
        if (search.refusals[i])
            continue;
        search.refusals[i] = folder_pool_obstacle(&folders.list[i]);
        search.has_folder_for_swap |= search.refusals[i] != NULL;
    }
    return search;
}

void disks_count_copies(struct disk_search *search, uint64_t copied_bytes)
{
    search->used_bytes += copied_bytes;
    for (size_t i = 0; i < folders.count; i++)
        search->room_bytes[i] =
            room_on(&folders.list[i], search->free_bytes[i], search->used_bytes);
}

bool disks_all_have_room(const struct disk_search *search, uint64_t bytes)
{
    for (size_t i = 0; i < folders.count; i++)
        if (!search->refusals[i] && search->room_bytes[i] < bytes)
            return false;
    return true;
}

bool disks_choose(const struct disk_search *search, uint64_t bytes, size_t *disk)
{
    struct disk_offer offers[FOLDERS_MOST] = {0};
    for (size_t i = 0; i < folders.count; i++)
        if (!search->refusals[i])
            offers[i] = (struct disk_offer){.is_usable = true,
                                            .room_bytes = search->room_bytes[i],
                                            .capacity_bytes = search->free_bytes[i],
                                            .bytes_per_second = bandwidths[i]};
    return disk_offer_choose(offers, folders.count, bytes, disk);
}

const char *disks_path(size_t disk)
{
    return folders.list[disk].path;
}

void disks_note_use(size_t disk)
{
    record_spill_folder(disks_path(disk));
    if (noted[disk])
        return;
    noted[disk] = true;
    const char *warning = folder_warning(&folders.list[disk]);
    if (warning)
        message("spilling to %s, but %s. Set SPILLWAY_DIRS to a local disk with ext4 or XFS.",
                disks_path(disk), warning);
    else if (disk >= first_count)
        message("spilling to %s instead.", disks_path(disk));
    for (size_t i = 0; i < disk; i++)
        if (folders.list[i].unusable && !was_lost[i] && (*settings()->dirs || settings()->verbose))
            message("not spilling to %s: %s.", disks_path(i), folders.list[i].unusable);
}

void disks_explain(const struct disk_search *search, struct text *text)
{
    if (folders.count == 0)
        text_add(text, "  disk      no folder to spill to\n");
    for (size_t i = 0; i < folders.count; i++) {
        text_add(text, "  %-9s ", disks_path(i));
        if (search->refusals[i])
            text_add(text, "can't be used: %s\n", search->refusals[i]);
        else if (settings()->spill_limit_bytes == UNBOUNDED)
            text_add(text, "%s free, of which we may take %s (a tenth of the space stays free)\n",
                     SIZE(search->free_bytes[i]), SIZE(search->room_bytes[i]));
        else
            text_add(text, "%s free, of which we may take %s (%s spill_limit - %s spilled)\n",
                     SIZE(search->free_bytes[i]), SIZE(search->room_bytes[i]),
                     SIZE(settings()->spill_limit_bytes), SIZE(search->used_bytes));
    }
}
