#include "tools/cli/cli.h"

#include "shim/os/proc/proc.h"
#include "shim/pause/pause.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { YAMA_ADMIN_ONLY = 2, YAMA_NO_ATTACH = 3 };

enum pause_obstacle pause_obstacle_foreseen(void)
{
    if (settings()->guard.kind == GUARD_OFF || settings()->pause == PAUSE_OFF)
        return OBSTACLE_OPTION;
    return restart_is_supported() ? OBSTACLE_NONE : OBSTACLE_PROCESSOR;
}

static bool may_trace_anything(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
}

int pause_forbidding_yama_scope(void)
{
    const uint64_t scope = kernel_file_number(
        (struct kernel_file){snapshot_root(), "/proc/sys/kernel/yama/ptrace_scope"});
    const bool forbids =
        scope == YAMA_NO_ATTACH || (scope == YAMA_ADMIN_ONLY && !may_trace_anything());
    return forbids ? (int)scope : 0;
}
