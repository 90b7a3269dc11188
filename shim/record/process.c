#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    uint64_t start_unix_ns;
    int32_t parent_pid, rank;
    bool forked;
    char job[sizeof store.base->process.job];
} identity;

void process_identify(bool forked)
{
    identity.start_unix_ns = unix_now_ns();
    identity.parent_pid = getppid();
    identity.rank = launcher_world_rank();
    identity.forked = forked;
    const char *job = variable_get(VARIABLE_JOB);
    if (!job)
        job = variable_get(VARIABLE_SLURM_JOB);
    TEXT_COPY(identity.job, job ? job : "");
}

void process_copy_identity(struct stored_process *process)
{
    process->start_unix_ns = identity.start_unix_ns;
    process->pid = store.pid;
    process->parent_pid = identity.parent_pid;
    process->rank = identity.rank;
    process->forked = identity.forked;
    TEXT_COPY(process->job, identity.job);
}

static size_t read_bytes(const char *path, char *into, size_t most)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? 0 : read(fd, into, most);
    if (fd >= 0)
        close(fd);
    return length > 0 ? (size_t)length : 0;
}

void read_boot_id(char id[40])
{
    id[read_bytes("/proc/sys/kernel/random/boot_id", id, 36)] = '\0';
}

static uint64_t read_start_ticks(void)
{
    char line[512];
    line[read_bytes("/proc/self/stat", line, sizeof line - 1)] = '\0';
    struct task_stat stat = {0};
    kernel_take_stat(line, &stat);
    return stat.start_ticks;
}

static void read_arguments(void *stored)
{
    struct stored_process *process = stored;
    process->argument_bytes =
        read_bytes("/proc/self/cmdline", process->arguments, sizeof process->arguments - 2);
    if (process->argument_bytes == 0)
        TEXT_COPY(process->arguments, program_invocation_name);
}

void process_read_arguments(struct stored_process *process)
{
    private_fd_run(read_arguments, process);
}

/* Where the next item of a list goes. */
struct list_end {
    char *at, *limit;
};

static void list_add(struct list_end *end, const char *name, int name_bytes, char mark,
                     const char *value)
{
    /* Two bytes stay zero: the end of the item, and the end of the list. */
    if ((size_t)name_bytes + strlen(value) + 3 <= (size_t)(end->limit - end->at))
        end->at += 1 + sprintf(end->at, "%.*s%c%s", name_bytes, name, mark, value);
}

static void list_options(struct stored_process *process)
{
    struct list_end end = {process->options, process->options + sizeof process->options};
    for (const struct option_row *row = option_table; row < option_table + OPTION_COUNT; row++) {
        char value[512];
        option_text(settings(), row, value, sizeof value);
        list_add(&end, row->name, (int)strlen(row->name), '=', value);
    }
    process->guard = settings()->guard.kind;
    process->guard_bytes = settings()->guard.size_bytes;
}

static bool is_for_tuning(const char *variable)
{
    static const char *const prefixes[] = {
        "OMP_",    "GOMP_",           "KMP_",        "OPENBLAS_",        "GOTO_",     "MKL_",
        "BLIS_",   "GLIBC_TUNABLES=", "LD_PRELOAD=", "LD_LIBRARY_PATH=", "GFORTRAN_", "NUMPY_",
        "MALLOC_", "FLEXIBLAS",       "TMPDIR="};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

/* Other variables may hold secrets. A short hash of each is enough to see that it changed. */
static void list_environment(bool for_tuning, struct list_end *end)
{
    for (char **variable = environ; variable && *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (!equals || equals == *variable || is_for_tuning(*variable) != for_tuning ||
            strncmp(*variable, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0)
            continue;
        char hash[8];
        snprintf(hash, sizeof hash, "%04x", (uint16_t)record_hash(equals, strlen(equals)));
        list_add(end, *variable, (int)(equals - *variable), for_tuning ? '=' : '#',
                 for_tuning ? equals + 1 : hash);
    }
}

uint64_t folder_inode_of(const char *file)
{
    char folder[KERNEL_PATH_BYTES];
    struct stat status;
    TEXT_COPY(folder, file);
    char *slash = strrchr(folder, '/');
    if (slash)
        *slash = '\0';
    return slash && stat(folder, &status) == 0 ? status.st_ino : 0;
}

/* A kill is counted in the victim's own cgroup, or the nearest that controls memory. */
static void find_kills_file(struct stored_process *process)
{
    static struct cgroup_membership membership;
    static struct cgroup_mount mount;
    const char *fake_root = variable_get(SNAPSHOT_ROOT_VARIABLE);
    const char *root = fake_root ? fake_root : "";
    const char *self_root = cgroup_read_membership(root, &membership) ? root : "";
    if (!cgroup_read_membership(self_root, &membership) ||
        !cgroup_find_mount(self_root, &membership, &mount))
        return;
    const char *below = cgroup_below_mount(&membership, &mount);
    const char *name = mount.version == CGROUP_V1 ? "memory.oom_control" : "memory.events";
    for (const char *end = below ? strchr(below, '\0') : NULL; end;
         end = memrchr(below, '/', (size_t)(end - below))) {
        const int length = snprintf(process->kills_file, sizeof process->kills_file, "%s%s%.*s/%s",
                                    root, mount.point, (int)(end - below), below, name);
        if (length < (int)sizeof process->kills_file && access(process->kills_file, R_OK) == 0) {
            process->cgroup_inode = folder_inode_of(process->kills_file);
            return;
        }
    }
    process->kills_file[0] = '\0';
}

static uint64_t resource_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? UNBOUNDED : limit.rlim_cur;
}

void process_read_limits(struct record_base *base)
{
    struct snapshot snapshot;
    snapshot_take(&snapshot);
    const struct own_limits own = own_limits_refresh();
    base->limits = (struct stored_limits){.option_bytes = own.each_bytes,
                                          .job_bytes = own.job_bytes,
                                          .cgroup_bytes = snapshot.cgroup_limit_bytes,
                                          .data_bytes = snapshot.data_limit_bytes,
                                          .address_bytes = snapshot.address_limit_bytes,
                                          .system_bytes = snapshot.system_total_bytes};
    base->stack_limit_bytes = resource_limit(RLIMIT_STACK);
}

void process_describe(struct record_base *base)
{
    struct stored_process *process = &base->process;
    struct list_end end = {process->environment,
                           process->environment + sizeof process->environment};
    TEXT_COPY(process->version, SPILLWAY_VERSION);
    gethostname(process->host, sizeof process->host - 1);
    if (process->job[0] == '\0')
        snprintf(process->job, sizeof process->job, "%d", getsid(0));
    process->group_pid = getpgrp();
    process_read_arguments(process);
    list_options(process);
    list_environment(true, &end);
    if (settings()->record[0]) {
        list_environment(false, &end);
        read_boot_id(process->boot_id);
        process->start_ticks = read_start_ticks();
        find_kills_file(process);
    }
    process_read_limits(base);
}

bool process_has_ulimit(void)
{
    return resource_limit(RLIMIT_DATA) != UNBOUNDED || resource_limit(RLIMIT_AS) != UNBOUNDED;
}

bool process_file_name(const struct stored_process *process, const char *pattern,
                       char name[PATH_MAX])
{
    char pid[16];
    char rank[16];
    snprintf(pid, sizeof pid, "%" PRId32, process->pid);
    snprintf(rank, sizeof rank, "%" PRId32, process->rank < 0 ? 0 : process->rank);
    const struct {
        const char *mark, *value;
    } fields[] = {
        {"{pid}", pid}, {"{rank}", rank}, {"{job}", process->job}, {"{host}", process->host}, {0}};
    size_t length = 0;
    while (*pattern && length + sizeof process->host < PATH_MAX) {
        size_t i = 0;
        while (fields[i].mark && strncmp(pattern, fields[i].mark, strlen(fields[i].mark)) != 0)
            i++;
        if (!fields[i].mark) {
            name[length++] = *pattern++;
            continue;
        }
        pattern += strlen(fields[i].mark);
        for (const char *value = fields[i].value; *value; value++)
            name[length++] = (char)(*value == '/' ? '_' : *value);
    }
    name[length] = '\0';
    return *pattern == '\0';
}
