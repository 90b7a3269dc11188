#include "shim/os/proc/proc.h"

#include <string.h>
#include <sys/stat.h>

/* v1 gives "unlimited" as the largest signed number, rounded down to a page. */
#define V1_UNLIMITED_BYTES (UINT64_C(1) << 62)

struct cached_files {
    uint64_t clean_bytes;
    uint64_t dirty_bytes;
};

static uint64_t number_in(const char *folder, const char *name)
{
    return kernel_file_number((struct kernel_file){folder, name});
}

static uint64_t limit_in(const char *folder, const char *name)
{
    const uint64_t bytes = number_in(folder, name);
    return bytes >= V1_UNLIMITED_BYTES ? UNBOUNDED : bytes;
}

/* The file lists leave out shared memory and locked pages, which can't be evicted. */
static struct cached_files page_cache_in(const char *folder, enum cgroup_version version)
{
    const bool v1 = version == CGROUP_V1;
    uint64_t active = 0;
    uint64_t inactive = 0;
    uint64_t dirty = 0;
    uint64_t writeback = 0;
    const struct kernel_field fields[] = {{v1 ? "total_active_file" : "active_file", &active},
                                          {v1 ? "total_inactive_file" : "inactive_file", &inactive},
                                          {v1 ? "total_dirty" : "file_dirty", &dirty},
                                          {v1 ? "total_writeback" : "file_writeback", &writeback},
                                          {0}};
    kernel_file_fields((struct kernel_file){folder, "/memory.stat"}, fields);
    const uint64_t unwritten = add_u64(dirty, writeback);
    return (struct cached_files){sub_u64(add_u64(active, inactive), unwritten), unwritten};
}

static void apply_limit(const char *folder, uint64_t limit_bytes, const char *usage_name,
                        struct cached_files cache, struct snapshot *snapshot)
{
    if (limit_bytes == UNBOUNDED)
        return;
    uint64_t used_bytes = number_in(folder, usage_name);
    if (used_bytes != UNBOUNDED)
        used_bytes = sub_u64(used_bytes, cache.clean_bytes);
    else /* the limit still holds, and at least our own memory counts against it */
        used_bytes = snapshot->rss_anonymous_bytes == UNBOUNDED ? 0 : snapshot->rss_anonymous_bytes;

    const uint64_t available_bytes = sub_u64(limit_bytes, used_bytes);
    if (available_bytes > snapshot->cgroup_available_bytes)
        return;
    snapshot->cgroup_limit_bytes = limit_bytes;
    snapshot->cgroup_available_bytes = available_bytes;
    snapshot->cgroup_dirty_bytes = cache.dirty_bytes;
}

/* This and read_v1_level() return the limit at this level. */
static uint64_t read_v2_level(const char *folder, struct snapshot *snapshot)
{
    const uint64_t limit =
        min_u64(limit_in(folder, "/memory.max"), limit_in(folder, "/memory.high"));
    if (limit != UNBOUNDED)
        apply_limit(folder, limit, "/memory.current", page_cache_in(folder, CGROUP_V2), snapshot);
    return limit;
}

/* In a container the ancestors are hidden, but v1 still tells the least of their limits. */
static uint64_t inherited_v1_limit(const char *folder)
{
    uint64_t bytes = UNBOUNDED;
    const struct kernel_field fields[] = {{"hierarchical_memory_limit", &bytes}, {0}};
    kernel_file_fields((struct kernel_file){folder, "/memory.stat"}, fields);
    return bytes >= V1_UNLIMITED_BYTES ? UNBOUNDED : bytes;
}

static uint64_t read_v1_level(const char *folder, bool is_own, bool is_top,
                              struct snapshot *snapshot)
{
    uint64_t limit = limit_in(folder, "/memory.limit_in_bytes");
    /* Only the true root has this file. */
    if (is_top && number_in(folder, "/cgroup.sane_behavior") == UNBOUNDED)
        limit = min_u64(limit, inherited_v1_limit(folder));
    /* The kernel keeps the limit on memory and swap at or above the one on memory alone. */
    if (limit == UNBOUNDED || (!is_own && number_in(folder, "/memory.use_hierarchy") == 0))
        return UNBOUNDED;
    const struct cached_files cache = page_cache_in(folder, CGROUP_V1);
    apply_limit(folder, limit_in(folder, "/memory.memsw.limit_in_bytes"),
                "/memory.memsw.usage_in_bytes", cache, snapshot);
    apply_limit(folder, limit, "/memory.usage_in_bytes", cache, snapshot);
    return limit;
}

/* A kill is counted in the victim's own cgroup, whichever limit caused it. */
static void read_kills(const char *folder, enum cgroup_version version, struct snapshot *snapshot)
{
    const char *name = version == CGROUP_V1 ? "/memory.oom_control" : "/memory.events";
    const struct kernel_field fields[] = {{"oom_kill", &snapshot->cgroup_oom_kills}, {0}};
    kernel_file_fields((struct kernel_file){folder, name}, fields);
}

void cgroup_read(const char *root, const struct cgroup_mount *mount, const char *below,
                 struct snapshot *snapshot)
{
    char folder[KERNEL_PATH_BYTES] = "";
    if (!kernel_path_append(folder, root) || !kernel_path_append(folder, mount->point))
        return;
    char *path = folder + strlen(folder);
    if (!kernel_path_append(folder, below))
        return;

    uint64_t least_limit = UNBOUNDED - 1;
    for (bool is_own = true;; is_own = false) {
        char *last_slash = strrchr(path, '/');
        const uint64_t limit = mount->version == CGROUP_V1
                                   ? read_v1_level(folder, is_own, !last_slash, snapshot)
                                   : read_v2_level(folder, snapshot);
        /* By limit and not by allowance, so that every process picks the same one at all times. */
        struct stat status;
        if (limit <= least_limit && stat(folder, &status) == 0) {
            least_limit = limit;
            snapshot->cgroup_id = status.st_ino;
        }
        if (snapshot->cgroup_oom_kills == UNBOUNDED)
            read_kills(folder, mount->version, snapshot);
        if (!last_slash)
            return;
        *last_slash = '\0';
    }
}
