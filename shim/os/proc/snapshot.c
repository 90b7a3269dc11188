#include "shim/os/proc/proc.h"

#include "shim/os/threads/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOUNT_EMPTY, MOUNT_FILLING, MOUNT_FILLED };

/*
 * Written once by whoever moves it from EMPTY to FILLING. Nobody waits: until it is FILLED, which
 * in a forked child may be never, a reader finds the mount for itself.
 */
static struct {
    atomic_int state;
    struct cgroup_mount mount;
} remembered;

static bool read_status(const char *root, const char *name, struct snapshot *snapshot)
{
    const struct kernel_field fields[] = {{"VmSize", &snapshot->address_used_bytes},
                                          {"VmHWM", &snapshot->peak_rss_bytes},
                                          {"VmRSS", &snapshot->rss_bytes},
                                          {"RssAnon", &snapshot->rss_anonymous_bytes},
                                          {"RssShmem", &snapshot->rss_shared_memory_bytes},
                                          {"VmData", &snapshot->data_used_bytes},
                                          {"VmPin", &snapshot->pinned_bytes},
                                          {0}};
    return kernel_file_fields((struct kernel_file){root, name}, fields);
}

static bool read_process(const char *root, struct snapshot *snapshot)
{
    if (!read_status(root, "/proc/self/status", snapshot))
        return false;
    /* Once the main thread has left through pthread_exit(), "self" has no memory lines. */
    if (snapshot->rss_bytes == UNBOUNDED)
        read_status(root, "/proc/thread-self/status", snapshot);
    return true;
}

static bool take_limit(char *line, void *context)
{
    static const char data[] = "Max data size";
    static const char address[] = "Max address space";
    struct snapshot *snapshot = context;
    if (strncmp(line, data, sizeof data - 1) == 0)
        snapshot->data_limit_bytes = kernel_number(line + sizeof data - 1);
    if (strncmp(line, address, sizeof address - 1) == 0)
        snapshot->address_limit_bytes = kernel_number(line + sizeof address - 1);
    return true;
}

static uint64_t live_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UNBOUNDED;
    return limit.rlim_cur;
}

static void read_limits(const char *root, struct snapshot *snapshot)
{
    const struct kernel_file limits = {root, "/proc/self/limits"};
    if (*root && kernel_file_lines(limits, take_limit, snapshot))
        return;
    snapshot->data_limit_bytes = live_limit(RLIMIT_DATA);
    snapshot->address_limit_bytes = live_limit(RLIMIT_AS);
}

static void read_system(const char *root, struct snapshot *snapshot)
{
    const struct kernel_field fields[] = {{"MemTotal", &snapshot->system_total_bytes},
                                          {"MemAvailable", &snapshot->system_available_bytes},
                                          {0}};
    kernel_file_fields((struct kernel_file){root, "/proc/meminfo"}, fields);
}

static bool recall_mount(const struct cgroup_membership *membership, struct cgroup_mount *mount)
{
    if (remembered.state != MOUNT_FILLED)
        return false;
    *mount = remembered.mount;
    return mount->version == CGROUP_NONE || cgroup_below_mount(membership, mount);
}

static void remember_mount(const struct cgroup_mount *mount)
{
    int empty = MOUNT_EMPTY;
    if (atomic_compare_exchange_strong(&remembered.state, &empty, MOUNT_FILLING)) {
        remembered.mount = *mount;
        remembered.state = MOUNT_FILLED;
    }
}

/* The membership is read each time, since a scheduler may move a process that is running. */
static void read_cgroup(const char *root, struct snapshot *snapshot)
{
    const char *self_root = root;
    struct cgroup_membership membership;
    if (!cgroup_read_membership(self_root, &membership) && *root) {
        self_root = "";
        cgroup_read_membership(self_root, &membership);
    }
    if (membership.version == CGROUP_NONE)
        return;
    struct cgroup_mount mount;
    if (!recall_mount(&membership, &mount) && cgroup_find_mount(self_root, &membership, &mount))
        remember_mount(&mount);
    const char *below = cgroup_below_mount(&membership, &mount);
    if (below)
        cgroup_read(root, &mount, below, snapshot);
}

static void read_tree(const char *root, struct snapshot *snapshot)
{
    const int saved_errno = errno;
    memset(snapshot, 0xff, sizeof *snapshot); /* every size is UNBOUNDED until it is read */
    snapshot->cgroup_dirty_bytes = 0;
    snapshot->cgroup_id = 0;
    if (!read_process(root, snapshot) && *root)
        read_process("", snapshot);
    read_limits(root, snapshot);
    read_system(root, snapshot);
    read_cgroup(root, snapshot);

    struct budget_inputs inputs = budget_no_inputs();
    inputs.system_available_bytes = snapshot->system_available_bytes;
    inputs.cgroup_available_bytes = snapshot->cgroup_available_bytes;
    const struct budget budget = budget_plan(&inputs);
    snapshot->available_bytes = budget.headroom_bytes;
    snapshot->source = budget.source;
    errno = saved_errno;
}

/* Looked up once: a later look could race with the program's own setenv(). */
const char *snapshot_root(void)
{
    static const char *_Atomic known;
    const char *root = known;
    if (!root) {
        root = getauxval(AT_SECURE) ? NULL : variable_get(SNAPSHOT_ROOT_VARIABLE);
        if (!root)
            root = "";
        if (environ) /* the loader allocates before libc has it */
            known = root;
    }
    return root;
}

static void take(void *snapshot)
{
    read_tree(snapshot_root(), snapshot);
}

void snapshot_take(struct snapshot *snapshot)
{
    private_fd_run(take, snapshot); /* one trip for all its files */
}

uint64_t snapshot_cgroup_limit_bytes(void)
{
    struct snapshot snapshot;
    memset(&snapshot, 0xff, sizeof snapshot);
    read_cgroup(snapshot_root(), &snapshot);
    return snapshot.cgroup_limit_bytes;
}
