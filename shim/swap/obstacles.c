#include "shim/swap/obstacles.h"

#include "config/settings.h"
#include "shim/budget/launch.h"
#include "shim/loader/loader.h"
#include "shim/os/kernel_file.h"
#include "shim/pause/cut_calls.h"
#include "shim/spill/dma.h"

#include <stdatomic.h>
#include <string.h>

/* Where Go puts its heap. That shows a runtime that has been loaded since we last looked. */
#define GO_HEAP_ADDRESS UINT64_C(0xc000000000)

static _Atomic enum pause_obstacle noted;

void obstacle_note(enum pause_obstacle obstacle)
{
    atomic_compare_exchange_strong(&noted, &(enum pause_obstacle){OBSTACLE_NONE}, obstacle);
}

void obstacles_look(void)
{
    if (!cut_calls_can_be_mended())
        obstacle_note(OBSTACLE_PROCESSOR);
    if (settings()->pause == PAUSE_AUTO && launch_has_peers())
        obstacle_note(OBSTACLE_MPI);
    if (loader_has_note("Go") || loader_has_object("vgpreload"))
        obstacle_note(OBSTACLE_RAW_RUNTIME);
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

enum pause_obstacle obstacle_known(void)
{
    uint64_t pinned_bytes = 0;
    if (noted != OBSTACLE_NONE)
        return noted;
    kernel_file_lines_here((struct kernel_file){"/proc/thread-self", "/status"}, take_pinned,
                           &pinned_bytes);
    return pinned_bytes > 0 ? OBSTACLE_PINNED_PAGES : OBSTACLE_NONE;
}

enum pause_obstacle obstacle_in_area(const struct area *area, const char *name)
{
    if (area->start == GO_HEAP_ADDRESS)
        return OBSTACLE_RAW_RUNTIME;
    if (strstr(name, "[io_uring]") || (strstr(name, "[aio]") && !area->is_ours))
        return OBSTACLE_ASYNC_IO;
    return settings()->pause == PAUSE_AUTO && dma_library_in(name) ? OBSTACLE_DEVICE
                                                                   : OBSTACLE_NONE;
}
