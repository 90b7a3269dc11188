/* Calls that our wrappers must leave as they were. The first argument names the scenario. */
#include <assert.h>
#include <dlfcn.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, PATIENCE_SECONDS = 3 };

static char stack[MIB] __attribute__((aligned(16)));
static sem_t is_walking;

int capset(void *header, const void *sets);
__typeof__(posix_spawn) old_spawn, old_spawnp;
__typeof__(pthread_kill) old_kill;
#ifdef __x86_64__
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5\n.symver old_spawnp, posix_spawnp@GLIBC_2.2.5");
__asm__(".symver old_kill, pthread_kill@GLIBC_2.2.5");
#endif

static void expect_success(long child)
{
    int status = -1;
    assert(child > 0 && waitpid((pid_t)child, &status, 0) == child && status == 0);
}

static int allocate_and_look_up(void *unused)
{
    (void)unused;
    alarm(PATIENCE_SECONDS);
    char *volatile block = malloc(100L * MIB);
    block[0] = 1;
    return dlsym(RTLD_DEFAULT, "write") == NULL;
}

static int stay(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    sem_post(&is_walking);
    return usleep(300000) + 1;
}

static void *walk(void *unused)
{
    dl_iterate_phdr(stay, NULL);
    return unused;
}

static void *keep_looking_up(void *library)
{
    sem_post(&is_walking);
    while (dlsym(library, "cos"))
        ;
    abort();
}

static void fork_beside(void *(*run)(void *), int times)
{
    pthread_t thread;
    sem_init(&is_walking, 0, 0);
    assert(pthread_create(&thread, NULL, run, dlopen("libm.so.6", RTLD_NOW)) == 0);
    sem_wait(&is_walking);
    for (int i = 0; i < times; i++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(allocate_and_look_up(NULL));
        expect_success(child);
    }
}

static void forbid_fallocate(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_fallocate, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    const struct sock_fprog filter = {sizeof code / sizeof *code, code};
    assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static char *volatile spilled;

static int cloning_flags;

/* Its folder has a link for each thread, and two more. */
static long parents_threads(void)
{
    char path[64];
    struct stat folder;
    snprintf(path, sizeof path, "/proc/%d/task", getppid());
    return stat(path, &folder) == 0 ? (long)folder.st_nlink - 2 : -1;
}

static int use_and_free(void *unused)
{
    assert(!(cloning_flags & CLONE_VFORK) || parents_threads() == 1);
    assert(spilled[MIB] == 1);
    spilled[MIB] = 2;
    free(spilled);
    _exit(allocate_and_look_up(unused));
}

static void clone_both_ways(int flags)
{
    int pidfd = -1;
    cloning_flags = flags;
    spilled = malloc(40L * MIB);
    spilled[MIB] = 1;
    const long child = syscall(SYS_clone, flags | SIGCHLD, 0, &pidfd, 0, 0);
    if (child == 0)
        use_and_free(NULL);
    expect_success(child);
    expect_success(clone(use_and_free, stack + sizeof stack, flags | SIGCHLD, NULL, &pidfd));
    assert(spilled[MIB] == 1);
}

static void spawn_script(char *path)
{
    __typeof__(posix_spawn) *const ways[] = {posix_spawn, posix_spawnp};
    char *arguments[] = {path, NULL};
    pid_t child = 0;
    assert(old_spawn(&child, path, NULL, NULL, arguments, environ) == 0);
    expect_success(child);
    assert(old_spawnp(&child, path, NULL, NULL, arguments, environ) == 0);
    expect_success(child);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        assert(ways[i](&child, path, NULL, NULL, arguments, environ) != 0);
}

/* The first copy of liburing is linked in. */
static void open_second_copy(const char *path)
{
    dlclose(dlopen(path, RTLD_NOW));
    int (*const enrol)(int, unsigned, void *, unsigned) = dlsym(RTLD_DEFAULT, "io_uring_register");
    assert(enrol(-1, 0, NULL, 0) < 0);
    spilled = malloc(40L * MIB);
}

static void *end_at_once(void *unused)
{
    return unused;
}

static void await_end_by_signal(void)
{
    pthread_t thread;
    assert(pthread_create(&thread, NULL, end_at_once, NULL) == 0);
    while (old_kill(thread, 0) == 0)
        usleep(1000);
}

int main(int count, char **words)
{
    assert(count > 1);
    const char *scenario = words[1];
    if (strcmp(scenario, "forks_during_walk") == 0) {
        fork_beside(walk, 1);
    } else if (strcmp(scenario, "forks_withdrawn") == 0) {
        forbid_fallocate();
        fork_beside(keep_looking_up, 100);
    } else if (strcmp(scenario, "clones") == 0) {
        clone_both_ways((int)strtol(words[2], NULL, 10));
    } else if (strcmp(scenario, "spawns") == 0) {
        spawn_script(words[2]);
    } else if (strcmp(scenario, "awaits_end") == 0) {
        await_end_by_signal();
    } else if (strcmp(scenario, "opens_second_copy") == 0) {
        open_second_copy(words[2]);
    } else {
        assert(strcmp(scenario, "calls_wrapped") == 0);
        assert(capset(NULL, NULL) == 0 && mlockall(MCL_CURRENT) == 0 && munlockall() == 0);
        assert(msync((void *)((uintptr_t)&count & -(uintptr_t)getpagesize()), 1, MS_INVALIDATE) ==
               0);
    }
}
