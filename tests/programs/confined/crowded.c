/* crowded SCENARIO: programs that would notice other threads or mappings, under a limit of 32M. */
#include "../swap/pressure.h"

#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define SPILLED_BYTES (40 * MIB)

#ifdef THREAD_LOCAL_BYTES
_Thread_local char thread_local_array[THREAD_LOCAL_BYTES];
#endif

static size_t status_number(const char *key)
{
    char text[4096];
    read_text("/proc/self/status", text, sizeof text);
    const char *line = strstr(text, key);
    CHECK(line != NULL);
    return strtoull(line + strlen(key), NULL, 10);
}

static void set_limit(int which, rlim_t value)
{
    CHECK(setrlimit(which, &(struct rlimit){value, value}) == 0);
}

/* No other process has this user, so the limit on processes counts only our own. */
static void become_stranger(void)
{
    need(getuid() == 0);
    const unsigned id = 2000000 + (unsigned)getpid();
    CHECK(setgroups(0, NULL) == 0 && setgid(id) == 0 && setuid(id) == 0);
}

/* Afterwards all of Spillway's threads run, and so does its helper. */
static char *start_everything(void)
{
    char *spilled = filled(SPILLED_BYTES, 1);
    CHECK(is_on_disk(spilled));
    be_paused();
    return spilled;
}

static void unshares(void)
{
    char *spilled = start_everything();
    const size_t threads = status_number("Threads:");
    CHECK(unshare(CLONE_THREAD) == 0 && syscall(SYS_unshare, CLONE_VM) == 0);
    CHECK(status_number("Threads:") == threads);
    be_paused();
    CHECK(holds(spilled, SPILLED_BYTES, 1));
}

static void enters_namespaces(void)
{
    char *spilled = start_everything();
    const int mounts = open("/proc/self/ns/mnt", O_RDONLY);
    CHECK(setns(mounts, CLONE_NEWNS) == 0 || errno == EPERM);
    const int result = unshare(CLONE_NEWUSER);
    need(result == 0 || errno == EINVAL);
    CHECK(result == 0 && holds(spilled, SPILLED_BYTES, 1));
}

static void unshares_descriptors(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    start_everything();
    CHECK(unshare(CLONE_FILES) == 0 && close(ends[1]) == 0);
    CHECK(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0) == 1);
}

/* As setpriv does. */
static void keeps_capabilities(void)
{
    need(getuid() == 0);
    start_everything();
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2];
    CHECK(syscall(SYS_capget, &header, sets) == 0 && prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0);
    CHECK(setuid(65534) == 0 && syscall(SYS_capset, &header, sets) == 0 && setgid(65534) == 0);
}

static void *pthread_exit_with(void *result)
{
    pthread_exit(result);
}

static void leaves_in_a_chroot(void)
{
    start_everything();
    join(start_thread(pthread_exit_with, NULL)); /* so that libc loads its unwinder */
    need(chroot("/usr/share") == 0);
    pthread_exit(NULL);
}

static char *use_up_places(void)
{
    char *spilled = start_everything();
    become_stranger();
    set_limit(RLIMIT_NPROC, 2);
    return spilled;
}

static void forks_in_the_last_place(void)
{
    char *spilled = use_up_places();
    const pid_t child = fork();
    if (child == 0)
        _exit(!holds(spilled, SPILLED_BYTES, 1));
    CHECK(succeeds(child));
}

static void starts_a_thread_in_the_last_place(void)
{
    use_up_places();
    join(start_thread(opaque, NULL));
}

static void spawns_in_the_last_place(void)
{
    use_up_places();
    pid_t child = 0;
    CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL}) ==
          0);
    CHECK(succeeds(child));
}

static void fills_every_place_with_children(void)
{
    int ends[2];
    become_stranger();
    set_limit(RLIMIT_NPROC, 9);
    CHECK(pipe(ends) == 0);
    for (int i = 0; i < 8; i++) {
        const pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0)
            _exit(close(ends[1]) + (int)read(ends[0], &(char){0}, 1));
        sleep_ms(5);
    }
}

/* Prints how much is locked, in KiB. */
static void locks_everything(void)
{
    set_limit(RLIMIT_MEMLOCK, 8 * MIB);
    if (getuid() == 0)
        become_stranger();
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    CHECK(holds(filled(4 * MIB, 1), 4 * MIB, 1));
    CHECK(opaque(malloc(40 * MIB)) == NULL);
    printf("%zu\n", status_number("VmLck:"));
}

static void locks_too_much(void)
{
    set_limit(RLIMIT_MEMLOCK, 8 * MIB);
    mapped(8 * MIB);
    if (getuid() == 0)
        become_stranger();
    CHECK(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM && status_number("VmLck:") == 0);
}

static void locks_spilled_memory(void)
{
    need(getuid() == 0);
    char *spilled = filled(SPILLED_BYTES, 1);
    CHECK(is_on_disk(spilled) && mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    const size_t locked_bytes = status_number("VmLck:") * KIB;
    CHECK(locked_bytes > SPILLED_BYTES && locked_bytes < SPILLED_BYTES + 8 * MIB);
    CHECK(!is_on_disk(filled(SPILLED_BYTES, 2)));
    CHECK(munlockall() == 0 && is_on_disk(filled(SPILLED_BYTES, 3)));
}

/* Prints the most addresses that it has had, in KiB. */
static void uses_addresses(void)
{
    for (size_t i = 0; i < 40 * MIB / 4000; i++)
        filled(4000, i);
    for (size_t bytes = 40 * MIB; bytes <= 60 * MIB; bytes += 10 * MIB)
        free(filled(bytes, 1));
    fill(mapped(60 * MIB), 60 * MIB, 2);
    printf("%zu\n", status_number("VmPeak:"));
}

/* Once it has closed Spillway's descriptors, no thread of Spillway's may open one in its table. */
static void closes_everything(void)
{
    char *spilled = start_everything();
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    sleep_ms(1600);
    for (int fd = 3; fd < 1024; fd++)
        CHECK(fcntl(fd, F_GETFD) == -1);
    CHECK(holds(spilled, SPILLED_BYTES, 1));
}

static void shares_no_table(void)
{
    start_everything();
    glob_t found;
    CHECK(glob("/proc/self/task/*/fd", 0, NULL, &found) == 0);
    size_t apart = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/2", found.gl_pathv[i]);
        apart += access(path, F_OK) != 0;
    }
    CHECK(apart == 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(unshares),
                                                SCENARIO(enters_namespaces),
                                                SCENARIO(unshares_descriptors),
                                                SCENARIO(keeps_capabilities),
                                                SCENARIO(leaves_in_a_chroot),
                                                SCENARIO(forks_in_the_last_place),
                                                SCENARIO(starts_a_thread_in_the_last_place),
                                                SCENARIO(spawns_in_the_last_place),
                                                SCENARIO(fills_every_place_with_children),
                                                SCENARIO(locks_everything),
                                                SCENARIO(locks_too_much),
                                                SCENARIO(locks_spilled_memory),
                                                SCENARIO(uses_addresses),
                                                SCENARIO(closes_everything),
                                                SCENARIO(shares_no_table),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
