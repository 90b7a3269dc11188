#include "shim/os/proc/proc.h"
#include "tests/unit/seeded.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define V1_MOUNT "40 36 0:36 / /cg/memory rw shared:9 - cgroup cgroup rw,cpu,memory\n"
#define V2_MOUNT "46 36 0:42 / /cg rw,relatime - cgroup2 cgroup2 rw\n"
#define V1_UNLIMITED "9223372036854771712\n"

static char root[64];

static int make_root(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "/tmp/spillway-tree-XXXXXX");
    return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void join(const char *membership, const char *mounts)
{
    put("proc/self/cgroup", membership);
    put("proc/self/mountinfo", mounts);
}

/* A process keeps its first root and mount, so each reading is a new child's. It must keep errno.
 */
static struct snapshot reading_of(const char *tree)
{
    struct snapshot *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(shared, MAP_FAILED);
    const pid_t child = fork();
    if (child == 0) {
        setenv(SNAPSHOT_ROOT_VARIABLE, tree, 1);
        errno = EDOM;
        snapshot_take(shared);
        _exit(errno != EDOM);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    const struct snapshot snapshot = *shared;
    munmap(shared, sizeof *shared);
    return snapshot;
}

static struct snapshot reading(void)
{
    return reading_of(root);
}

static void assert_cgroup(uint64_t limit_bytes, uint64_t available_bytes)
{
    assert_int_equal(reading().cgroup_limit_bytes, limit_bytes);
    assert_int_equal(reading().cgroup_available_bytes, available_bytes);
}

static void missing_and_garbled_files_are_unknown(void **state)
{
    (void)state;
    /* These two would otherwise be read from the real /proc. */
    put("proc/self/status", "");
    put("proc/self/limits", "");
    for (int garbled = 0; garbled < 2; garbled++) {
        const struct snapshot snapshot = reading();
        assert_int_equal(snapshot.rss_bytes, UNBOUNDED);
        assert_int_equal(snapshot.available_bytes, UNBOUNDED);
        assert_int_equal(snapshot.data_limit_bytes, UNBOUNDED);
        assert_int_equal(snapshot.cgroup_oom_kills, UNBOUNDED);
        assert_int_equal(snapshot.cgroup_dirty_bytes, 0);
        assert_int_equal(snapshot.source, HEADROOM_UNKNOWN);
        put("proc/meminfo", "MemAvailable: -5 kB\n");
        put("proc/self/status", "VmRSS:\n");
        join("nonsense\n0::/a\n", "1 - cgroup2\n - \n" V2_MOUNT);
        put("cg/a/memory.max", "12x\n");
        put("cg/a/memory.high", "");
    }
}

static void the_process_and_the_system_are_read(void **state)
{
    (void)state;
    char status[9000];
    snprintf(status, sizeof status,
             "Groups:\t%02040dVmRSS: 1 kB\nVmSize:\t 9 kB\nVmHWM:\t 8 kB\nVmRSS:\t 7 kB\n"
             "RssAnon:\t 6 kB\nVmData:\t 5 kB",
             0);
    put("proc/self/status", status);
    put("proc/meminfo", "MemTotal: 4096 kB\nMemFree: 1 kB\nMemAvailable:   2048 kB\n");
    put("proc/self/limits", "Max data size             1000000      unlimited     bytes\n"
                            "Max address space         unlimited    unlimited     bytes\n");
    const struct snapshot snapshot = reading();
    assert_int_equal(snapshot.address_used_bytes, 9 * KIB);
    assert_int_equal(snapshot.peak_rss_bytes, 8 * KIB);
    assert_int_equal(snapshot.rss_bytes, 7 * KIB);
    assert_int_equal(snapshot.rss_anonymous_bytes, 6 * KIB);
    assert_int_equal(snapshot.data_used_bytes, 5 * KIB);
    assert_int_equal(snapshot.system_total_bytes, 4 * MIB);
    assert_int_equal(snapshot.available_bytes, 2 * MIB);
    assert_int_equal(snapshot.source, HEADROOM_SYSTEM);
    assert_int_equal(snapshot.data_limit_bytes, 1000000);
    assert_int_equal(snapshot.address_limit_bytes, UNBOUNDED);

    put("proc/self/status", "State:\tZ (zombie)\n");
    put("proc/thread-self/status", "VmRSS:\t 3 kB\n");
    assert_int_equal(reading().rss_bytes, 3 * KIB);
}

static void the_tightest_allowance_on_the_path_wins(void **state)
{
    (void)state;
    put("proc/meminfo", "MemAvailable: 2048 kB\n");
    join("0::/job/step/task\n", V2_MOUNT);
    put("cg/job/step/memory.max", "max\n");
    put("cg/job/step/memory.events", "oom 7\noom_kill 2\noom_group_kill 0\n");
    assert_cgroup(UNBOUNDED, UNBOUNDED);
    assert_int_equal(reading().cgroup_oom_kills, 2);

    put("cg/job/step/task/memory.max", "5000\n");
    put("cg/job/step/task/memory.current", "1000\n");
    assert_cgroup(5000, 4000);
    assert_int_equal(reading().source, HEADROOM_CGROUP);
    const uint64_t leaf = reading().cgroup_id;

    put("cg/job/memory.max", "9000\n");
    put("cg/job/memory.current", "6000\n");
    assert_cgroup(9000, 3000);
    assert_int_equal(reading().cgroup_id, leaf);

    put("cg/job/memory.high", "5000\n");
    assert_cgroup(5000, 0);
    assert_int_not_equal(reading().cgroup_id, leaf);
}

static void clean_cache_is_available_and_shared_memory_is_not(void **state)
{
    (void)state;
    join("0::/\n", V2_MOUNT);
    put("cg/memory.max", "9000\n");
    put("cg/memory.current", "9000\n");
    put("cg/memory.stat", "file 8000\nshmem 0\nfile_dirty 300\nfile_writeback 200\n"
                          "inactive_file 5000\nactive_file 3000\n");
    assert_cgroup(9000, 7500);
    assert_int_equal(reading().cgroup_dirty_bytes, 500);
    put("cg/memory.stat", "file 8000\nshmem 8000\ninactive_file 0\nactive_file 0\n");
    assert_cgroup(9000, 0);
}

static void a_hybrid_host_is_read_through_v1(void **state)
{
    (void)state;
    join("0::/other\n4:cpu,memory:/job/task\n1:name=memory:/\n", V2_MOUNT V1_MOUNT);
    put("cg/other/memory.max", "1\n");
    put("cg/memory/job/task/memory.limit_in_bytes", V1_UNLIMITED);
    put("cg/memory/job/task/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n");
    assert_cgroup(UNBOUNDED, UNBOUNDED);
    assert_int_equal(reading().cgroup_oom_kills, 3);

    put("cg/memory/job/memory.limit_in_bytes", "9000\n");
    put("cg/memory/job/memory.usage_in_bytes", "8000\n");
    put("cg/memory/job/memory.stat",
        "inactive_file 1\ntotal_dirty 100\ntotal_inactive_file 2100\n");
    put("cg/memory/job/memory.memsw.limit_in_bytes", V1_UNLIMITED);
    assert_cgroup(9000, 3000);
    put("cg/memory/job/memory.memsw.limit_in_bytes", "10000\n");
    put("cg/memory/job/memory.memsw.usage_in_bytes", "9500\n");
    assert_cgroup(10000, 2500);
    put("cg/memory/job/memory.use_hierarchy", "0\n");
    assert_cgroup(UNBOUNDED, UNBOUNDED);
}

static void a_container_is_resolved_through_its_mount(void **state)
{
    (void)state;
    char mounts[9000];
    snprintf(mounts, sizeof mounts,
             "1 0 0:1 / / rw - overlay overlay lowerdir=%05000d\n"
             "2 1 0:2 / /my\\040cg rw - cgroup cgroup rw,memory\n"
             "3 1 0:2 /docker/a /wrong rw - cgroup cgroup rw,memory\n"
             "4 2 0:2 /docker/ab /my\\040cg rw - cgroup cgroup rw,memory\n"
             "5 1 0:2 /docker/ab/job /narrow rw - cgroup cgroup rw,memory\n",
             0);
    join("4:memory:/docker/ab/job\n", mounts);
    put("my cg/memory.limit_in_bytes", "9000\n");
    put("my cg/memory.usage_in_bytes", "1000\n");
    assert_cgroup(9000, 8000);
    put("my cg/memory.stat", "hierarchical_memory_limit 7000\n");
    assert_cgroup(7000, 6000);
}

static void a_cgroup_outside_the_namespace_is_unknown(void **state)
{
    (void)state;
    join("0::/../sibling\n", V2_MOUNT);
    put("cg/memory.max", "9000\n");
    assert_cgroup(UNBOUNDED, UNBOUNDED);
}

static void a_limit_holds_without_its_usage(void **state)
{
    (void)state;
    join("0::/\n", V2_MOUNT);
    put("proc/self/status", "VmRSS: 3 kB\nRssAnon: 1 kB\n");
    put("cg/memory.max", "4096\n");
    assert_cgroup(4096, 3072);
}

static void the_real_system_is_read_without_a_tree(void **state)
{
    (void)state;
    const struct snapshot snapshot = reading_of("");
    assert_in_range(snapshot.system_available_bytes, 1, snapshot.system_total_bytes);
}

/* It fixes this process's own root, and so comes last. */
static void the_live_reading_takes_limits_from_a_fake_tree(void **state)
{
    (void)state;
    setenv(SNAPSHOT_ROOT_VARIABLE, root, 1);
    join("0::/a\n", V2_MOUNT);
    put("cg/a/memory.max", "8000000000\n");
    put("cg/b/memory.max", "9000000000\n");
    struct rlimit data;
    getrlimit(RLIMIT_DATA, &data);
    data.rlim_cur = min_u64(data.rlim_cur, UINT64_C(1) << 60);
    assert_int_equal(setrlimit(RLIMIT_DATA, &data), 0);

    struct snapshot snapshot;
    snapshot_take(&snapshot);
    assert_int_equal(snapshot.cgroup_limit_bytes, 8000000000);
    assert_in_range(snapshot.rss_bytes, 100 * KIB, GIB);
    assert_int_equal(snapshot.data_limit_bytes, data.rlim_cur);
    assert_int_equal(snapshot.system_available_bytes, UNBOUNDED);

    join("0::/b\n", ""); /* moved by a scheduler; the mount is remembered */
    snapshot_take(&snapshot);
    assert_int_equal(snapshot.cgroup_limit_bytes, 9000000000);
}

#define TREE_TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

static void a_text_gives_its_whole_lines_by_their_whole_keys(void **state)
{
    (void)state;
    static const char original[] = "oom_kill_disable 1\noom_kill 2\nVmRSS:\t 3 kB\nRssAnon:\t 4";
    char text[sizeof original];
    memcpy(text, original, sizeof text);
    uint64_t kills = 0;
    uint64_t rss_bytes = 0;
    uint64_t anonymous_bytes = UNBOUNDED;
    const struct kernel_field fields[] = {
        {"oom_kill", &kills}, {"VmRSS", &rss_bytes}, {"RssAnon", &anonymous_bytes}, {0}};
    kernel_text_fields(text, fields);
    assert_int_equal(kills, 2);
    assert_int_equal(rss_bytes, 3 * KIB);
    assert_int_equal(anonymous_bytes, UNBOUNDED);
    assert_string_equal(text, original);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_gives_its_whole_lines_by_their_whole_keys),
        TREE_TEST(missing_and_garbled_files_are_unknown),
        TREE_TEST(the_process_and_the_system_are_read),
        TREE_TEST(the_tightest_allowance_on_the_path_wins),
        TREE_TEST(clean_cache_is_available_and_shared_memory_is_not),
        TREE_TEST(a_hybrid_host_is_read_through_v1),
        TREE_TEST(a_container_is_resolved_through_its_mount),
        TREE_TEST(a_cgroup_outside_the_namespace_is_unknown),
        TREE_TEST(a_limit_holds_without_its_usage),
        cmocka_unit_test(the_real_system_is_read_without_a_tree),
        TREE_TEST(the_live_reading_takes_limits_from_a_fake_tree),
    };
    return cmocka_run_group_tests_name("snapshot", tests, NULL, NULL);
}
