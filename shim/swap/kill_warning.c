#include "shim/swap/internal.h"

#include "shim/budget/budget.h"

/* The warning comes when what is left is this part of what can't leave, or two looks' growth. */
enum { LEFT_PART = 8 };

static _Atomic uint64_t seen_bytes; /* what we don't place, when it last changed by 1 MiB */
static atomic_bool has_warned;

static void warn(const struct last_room *room, enum pause_obstacle obstacle)
{
    struct text text = {.length = 0};
    text_add(&text,
             "this job may soon be killed for memory. %s of pid %ld can't leave memory, and %s "
             "leaves it only %s more. ",
             SIZE(room->stuck_bytes), RAW(SYS_getpid),
             room->is_cgroup ? "its cgroup's limit" : "the machine", SIZE(room->left_bytes));
    if (room->shared_memory_bytes > room->stuck_bytes / 2)
        text_add(&text,
                 "%s of that is shared memory, as in /dev/shm. Fix: have the program keep that "
                 "data in a folder on a disk, or give the job more memory.",
                 SIZE(room->shared_memory_bytes));
    else if (obstacle != OBSTACLE_NONE)
        text_add(&text, "%s", pause_obstacle_text(obstacle));
    else
        text_add(&text, "It is locked, or in stacks. Fix: give the job more memory.");
    record_warn_of_kill(text.bytes);
}

bool kill_warning_look(enum pause_obstacle obstacle)
{
    const struct last_room room = budget_last_room();
    /* The reading may be from before the helper, when nothing seemed able to leave. */
    if (has_warned || (obstacle == OBSTACLE_NONE && !room.can_swap))
        return false;
    /* Large allocations go to disk in time, so only the rest can grow into the limit. */
    const uint64_t before_bytes = seen_bytes;
    const uint64_t growth_bytes = sub_u64(room.unplaced_bytes, before_bytes);
    if (growth_bytes >= MIB || room.unplaced_bytes + MIB <= before_bytes)
        seen_bytes = room.unplaced_bytes;
    const bool is_near = room.left_bytes < room.stuck_bytes;
    if (is_near && before_bytes > 0 && growth_bytes >= MIB &&
        room.stuck_bytes >= SMALLEST_LIMIT_BYTES &&
        room.left_bytes < max_u64(room.stuck_bytes / LEFT_PART, 2 * growth_bytes) &&
        !atomic_exchange(&has_warned, true))
        warn(&room, obstacle);
    return room.left_bytes / 4 < room.stuck_bytes;
}
