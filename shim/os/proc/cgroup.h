/* What a memory cgroup and its ancestors still allow. */
#ifndef SPILLWAY_OS_CGROUP_H
#define SPILLWAY_OS_CGROUP_H

#include "shim/os/proc/cgroup_place.h"
#include "shim/os/proc/snapshot.h"

/*
 * Fills in the cgroup fields of a snapshot that has the process's own, from the cgroup `below` the
 * mount point under `root`.
 */
void cgroup_read(const char *root, const struct cgroup_mount *mount, const char *below,
                 struct snapshot *snapshot);

#endif
