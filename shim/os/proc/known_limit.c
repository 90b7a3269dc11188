#include "shim/os/proc/proc.h"

#include "shim/os/os.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The value is "BYTES PATH", with 0 for no limit. */
void known_limit_export(const struct snapshot *snapshot)
{
    struct cgroup_membership membership;
    char value[sizeof membership.path + 32] = "";
    const uint64_t bytes = snapshot->cgroup_limit_bytes;
    if (!*snapshot_root() && cgroup_read_membership("", &membership))
        snprintf(value, sizeof value, "%" PRIu64 " %s", bytes == UNBOUNDED ? 0 : bytes,
                 membership.path);
    variable_set(VARIABLE_CGROUP_LIMIT, value);
}

uint64_t known_limit_of_cgroup(void)
{
    const char *value = variable_get(VARIABLE_CGROUP_LIMIT);
    const char *space = value ? strchr(value, ' ') : NULL;
    struct cgroup_membership membership;
    if (!space || *snapshot_root() || !cgroup_read_membership("", &membership) ||
        strcmp(space + 1, membership.path) != 0)
        return snapshot_cgroup_limit_bytes();
    const uint64_t bytes = kernel_number(value);
    return bytes == 0 ? UNBOUNDED : bytes;
}
