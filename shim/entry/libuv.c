#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/swap/obstacles/obstacles.h"

#include <errno.h>

enum { FILE_RING_ENTRIES = 64, EPOLL_RING_ENTRIES = 256 };

/* A user who has set libuv's own variable has chosen already. */
bool libuv_declines_ring(unsigned entries, const void *caller)
{
    if ((entries != FILE_RING_ENTRIES && entries != EPOLL_RING_ENTRIES) || !shim_ready() ||
        settings()->pause == PAUSE_OFF || settings()->guard.kind == GUARD_OFF ||
        obstacle_noted() != OBSTACLE_NONE || variable_get("UV_USE_IO_URING"))
        return false;
    const struct reentry_guard guard = reentry_guard_begin();
    const bool is_libuv = scope_defines(caller, "uv_loop_init");
    reentry_guard_end(guard);
    if (is_libuv)
        errno = ENOSYS;
    return is_libuv;
}
