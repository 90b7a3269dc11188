#include "shim/swap/internal.h"

/* The disk of each of the helper's folders. A folder keeps its place once it has one. */
static size_t disks[FOLDERS_MOST];
static size_t count;

static void list_new_folders(struct disk_search search)
{
    for (size_t i = 0; i < count; i++)
        search.refusals[disks[i]] = "it is listed already";
    for (size_t disk = 0; disks_choose(&search, 0, &disk); count++) {
        search.refusals[disk] = "it is listed already";
        disks[count] = disk;
        swap_state.folders[count] = disks_path(disk);
    }
}

static void refresh(void)
{
    uint64_t used_bytes[FOLDERS_MOST] = {0};
    uint64_t all_used_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        all_used_bytes += used_bytes[i] = swap_state.folder_used_bytes[i];
        disks_set_swap_use(disks[i], used_bytes[i]);
        if (used_bytes[i] > 0)
            disks_note_use(disks[i]);
    }
    const struct disk_search search = disks_survey_for_swap();
    list_new_folders(search);
    uint64_t most_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t room_bytes = search.refusals[disks[i]] ? 0 : search.room_bytes[disks[i]];
        swap_state.folder_most_bytes[i] = used_bytes[i] + room_bytes;
        most_bytes += used_bytes[i] + room_bytes;
    }
    swap_state.disk_most_bytes = min_u64(
        most_bytes, bound_less(settings()->spill_limit_bytes, search.used_bytes - all_used_bytes));
}

void swap_disks_refresh(void)
{
    if (count == 0)
        disks_lock();
    else if (!disks_try_lock())
        return;
    refresh();
    disks_unlock();
}

void swap_disks_reclaim(void)
{
    swap_tidy();
    refresh();
}

void swap_disks_hand_over(const struct handover *handover)
{
    /* The helper may have to swap in that very pause, and the file must not take its room. */
    for (size_t i = 0; i < count; i++)
        swap_state.folder_most_bytes[i] += disks[i] == handover->disk ? handover->disk_bytes : 0;
    swap_state.disk_most_bytes += handover->disk_bytes;
    swap_state.handover = *handover;
    swap_state.handover_thread = (pid_t)RAW(SYS_gettid);
    swap_disks_reclaim();
    swap_state.handover_thread = 0;
}

uint64_t swap_disks_most_bytes(void)
{
    return swap_state.disk_most_bytes;
}

void swap_disks_after_fork_in_child(void)
{
    while (count > 0)
        disks_set_swap_use(disks[--count], 0);
}
