#include "shim/system/neighbours.h"

#include "shim/system/settings.h"

void neighbours_start(void)
{
}

struct shares neighbours_share(const struct snapshot *snapshot, const struct claim *claim)
{
    const uint64_t own_dirty_bytes = min_u64(claim->spill_bytes, snapshot->cgroup_dirty_bytes);
    return (struct shares){
        .system_bytes = add_u64(snapshot->system_available_bytes, claim->workspace_bytes),
        .cgroup_bytes = add_u64(snapshot->cgroup_available_bytes,
                                add_u64(claim->workspace_bytes, own_dirty_bytes)),
        .job_bytes = bound_less(settings()->job_limit_bytes, claim->held_bytes),
    };
}
