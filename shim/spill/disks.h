/* The spill folders, and how much more each may take. Callers hold disks_lock(). */
#ifndef SPILLWAY_SPILL_DISKS_H
#define SPILLWAY_SPILL_DISKS_H

#include "shim/os/message.h"
#include "shim/spill/folders.h"

/* One attempt to find space: what each folder offered, and why any was passed over. */
struct disk_search {
    uint64_t free_bytes[FOLDERS_MOST];
    uint64_t room_bytes[FOLDERS_MOST];
    const char *refusals[FOLDERS_MOST];
    uint64_t used_bytes; /* by all pools */
};

/* It also guards the space in every pool. It is held over reservations, which can be slow. */
void disks_lock(void);
bool disks_try_lock(void);
void disks_unlock(void);

/* The first is for pools. The second also offers the folders that only the swap may use. */
struct disk_search disks_survey(void);
struct disk_search disks_survey_for_swap(void);

/* Takes a fork's copies so far from what spill_limit leaves. The free space shows them already. */
void disks_count_copies(struct disk_search *search, uint64_t copied_bytes);

bool disks_all_have_room(const struct disk_search *search, uint64_t bytes);

/* The best folder with room that has not refused. False if there is none. */
bool disks_choose(const struct disk_search *search, uint64_t bytes, size_t *disk);

/* What swap files hold in a folder. It counts against the room there, and against spill_limit. */
void disks_set_swap_use(size_t disk, uint64_t bytes);

/* Needs no lock for the disk of a pool, since a folder keeps its place and its path. */
const char *disks_path(size_t disk);

/* Says, the first time, where spilled data goes and what is wrong with that place. */
void disks_note_use(size_t disk);

/* A line for each folder. Needs no lock. */
void disks_explain(const struct disk_search *search, struct text *text);

#endif
