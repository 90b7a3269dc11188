#include "shim/swap/obstacles/obstacles.h"

#include "shim/os/os.h"
#include "shim/os/proc/proc.h"
#include "shim/os/sandbox/sandbox.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>

enum { LISTED_MOST = 256 };

static struct {
    _Atomic pid_t list[LISTED_MOST];
    atomic_uint count; /* also of those that are not listed */
} sharers;

/* No pause holds while a thread waits for a child of CLONE_VFORK. */
static bool makes_sharer(uint64_t flags)
{
    return (flags & (CLONE_VM | CLONE_THREAD | CLONE_VFORK)) == CLONE_VM;
}

static bool is_gone(pid_t sharer)
{
    return RAW(SYS_kill, sharer, 0) == -ESRCH;
}

static bool has_left(pid_t sharer)
{
    char folder[KERNEL_PATH_BYTES];
    struct task_stat stat = {.flags = TASK_HAS_NOT_EXECUTED};
    kernel_path_with_number(folder, "/proc/", (uint64_t)sharer);
    kernel_file_lines_here((struct kernel_file){folder, "/stat"}, kernel_take_stat, &stat);
    return !(stat.flags & TASK_HAS_NOT_EXECUTED) || (stat.state == 'Z' && stat.threads == 1) ||
           is_gone(sharer);
}

static void strike_off(bool (*is_over)(pid_t sharer))
{
    for (size_t i = 0; i < LISTED_MOST && sharers.count > 0; i++) {
        pid_t sharer = sharers.list[i];
        if (sharer != 0 && is_over(sharer) &&
            atomic_compare_exchange_strong(&sharers.list[i], &sharer, 0))
            sharers.count--;
    }
}

void sharers_before_clone(uint64_t flags)
{
    if (!makes_sharer(flags))
        return;
    if (sharers.count >= LISTED_MOST / 2 &&
        !has_withdrawn()) /* there may be no helper to do this */
        strike_off(is_gone);
    sharers.count++;
}

void sharers_after_clone(uint64_t flags, pid_t child)
{
    if (makes_sharer(flags) && child < 0)
        sharers.count--;
    for (size_t i = 0; i < LISTED_MOST && makes_sharer(flags) && child > 0; i++)
        if (atomic_compare_exchange_strong(&sharers.list[i], &(pid_t){0}, child))
            break;
}

bool sharers_remain(void)
{
    strike_off(has_left);
    return sharers.count > 0;
}

void sharers_after_fork_in_child(void)
{
    for (size_t i = 0; i < LISTED_MOST && sharers.count > 0; i++)
        sharers.list[i] = 0;
    sharers.count = 0;
}
