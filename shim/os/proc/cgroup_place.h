/* Where the files of this process's memory cgroup are. */
#ifndef SPILLWAY_OS_CGROUP_PLACE_H
#define SPILLWAY_OS_CGROUP_PLACE_H

#include "shim/os/proc/kernel_file.h"

enum cgroup_version { CGROUP_NONE, CGROUP_V1, CGROUP_V2 };

/* The process's cgroup in the hierarchy that has the memory controller. */
struct cgroup_membership {
    enum cgroup_version version;
    char path[KERNEL_PATH_BYTES]; /* with no slash at the end, so "" for the top */
};

/* A mount of that hierarchy, which shows the cgroup `root` at the folder `point`. */
struct cgroup_mount {
    enum cgroup_version version; /* CGROUP_NONE if no mount shows the process's cgroup */
    char root[KERNEL_PATH_BYTES / 2];
    char point[KERNEL_PATH_BYTES / 2];
};

/* Each returns false if its file, proc/self/cgroup or proc/self/mountinfo, can't be read. */
bool cgroup_read_membership(const char *root, struct cgroup_membership *membership);
bool cgroup_find_mount(const char *root, const struct cgroup_membership *membership,
                       struct cgroup_mount *mount);

/* The cgroup's path below the mount point; NULL if this mount does not show it. */
const char *cgroup_below_mount(const struct cgroup_membership *membership,
                               const struct cgroup_mount *mount);

#endif
