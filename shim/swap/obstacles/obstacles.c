#include "shim/swap/obstacles/internal.h"

#include "shim/budget/budget.h"
#include "shim/loader/loader.h"
#include "shim/pause/pause.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>

static _Atomic enum pause_obstacle noted;

static struct {
    _Atomic uintptr_t list[OWN_RINGS_MOST];
    atomic_uint coming;
} own_rings;

void obstacle_note(enum pause_obstacle obstacle)
{
    atomic_compare_exchange_strong(&noted, &(enum pause_obstacle){OBSTACLE_NONE}, obstacle);
}

void obstacles_look(void)
{
    if (!restart_is_supported())
        obstacle_note(OBSTACLE_PROCESSOR);
    /* After a change of user, only root may trace the process or read its pagemap. */
    if (RAW(SYS_prctl, PR_GET_DUMPABLE) != 1 && RAW(SYS_geteuid) != 0)
        obstacle_note(OBSTACLE_PTRACE);
    ranks_look();
    if (loader_has_object("vgpreload")) /* valgrind makes the program's calls for it */
        obstacle_note(OBSTACLE_RAW_RUNTIME);
    raw_code_look();
}

enum pause_obstacle obstacle_noted(void)
{
    return noted;
}

static bool take_pinned(char *line, void *bytes)
{
    static const char key[] = "VmPin:";
    if (strncmp(line, key, sizeof key - 1) != 0)
        return true;
    *(uint64_t *)bytes = kernel_number(line + sizeof key - 1);
    return false;
}

static uint64_t pinned_bytes(void)
{
    uint64_t bytes = 0;
    kernel_file_lines_here((struct kernel_file){"/proc/thread-self", "/status"}, take_pinned,
                           &bytes);
    return bytes;
}

enum pause_obstacle obstacle_known(void)
{
    if (noted != OBSTACLE_NONE)
        return noted;
    if (pinned_bytes() > 0)
        return OBSTACLE_PINNED_PAGES;
    const struct open_devices open = devices_open();
    if (open.has_ring)
        return OBSTACLE_ASYNC_IO;
    if (open.has_device && settings()->pause == PAUSE_AUTO)
        return OBSTACLE_DEVICE;
    const enum pause_obstacle of_ranks = ranks_obstacle();
    if (of_ranks != OBSTACLE_NONE)
        return of_ranks;
    return sharers_remain() || write_gate_is_bypassed() ? OBSTACLE_SHARER : OBSTACLE_NONE;
}

/* Until it is listed, any ring passes for ours, and so nothing may be swapped. */
uintptr_t own_ring_make(uintptr_t (*make)(void))
{
    const size_t mark = busy_begin(NULL, UINTPTR_MAX);
    own_rings.coming++;
    const uintptr_t ring = make();
    for (size_t i = 0; i < OWN_RINGS_MOST; i++)
        if (atomic_compare_exchange_strong(&own_rings.list[i], &(uintptr_t){0}, ring))
            break;
    own_rings.coming--;
    busy_end(mark);
    return ring;
}

void own_ring_forget(uintptr_t destroyed)
{
    for (size_t i = 0; i < OWN_RINGS_MOST; i++)
        if (atomic_compare_exchange_strong(&own_rings.list[i], &(uintptr_t){destroyed}, 0))
            break;
}

void own_rings_after_fork_in_child(void)
{
    for (size_t i = 0; i < OWN_RINGS_MOST; i++)
        own_rings.list[i] = 0;
    own_rings.coming = 0;
}

static bool is_own_ring(uintptr_t start)
{
    bool is_own = own_rings.coming > 0;
    for (size_t i = 0; i < OWN_RINGS_MOST && !is_own; i++)
        is_own = own_rings.list[i] == start;
    return is_own;
}

enum pause_obstacle obstacle_in_mapping(const struct mapping *mapping, const char *name)
{
    if (strstr(name, "[io_uring]") || (strstr(name, "[aio]") && !is_own_ring(mapping->start)))
        return OBSTACLE_ASYNC_IO;
    return settings()->pause == PAUSE_AUTO && device_is_mapped(name) ? OBSTACLE_DEVICE
                                                                     : OBSTACLE_NONE;
}

static bool stop_at_device_or_ring(const struct mapping *mapping, const char *name, void *found)
{
    *(bool *)found =
        device_is_mapped(name) || obstacle_in_mapping(mapping, name) == OBSTACLE_ASYNC_IO;
    return !*(bool *)found;
}

bool pages_may_be_pinned(void)
{
    const struct open_devices open = devices_open();
    bool is_mapped = false;
    return open.has_device || open.has_ring || pinned_bytes() > 0 || sharers_remain() ||
           !mappings_read(stop_at_device_or_ring, &is_mapped) || is_mapped;
}
