/*
 * refuse [RULE...] -- PROGRAM...
 *
 * Runs a program, and fails the system calls that the rules name, in all its threads and children.
 * A rule is a kind of call from the table below: KIND fails each one, KIND=N only the Nth, and
 * KIND+N each from the Nth on. At the end it prints "calls KIND COUNT REFUSED" for each kind seen.
 * A kind whose name starts with "slow" is held up, and then made.
 * Nothing fails while a program is being loaded. Link it statically, so that it is not preloaded.
 */
#include "scenario.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

struct kind {
    const char *name;
    int number;
    int error;
    int flags_argument; /* with `flags`, only the calls that have them all */
    unsigned flags;
    const char *path_prefix;
    long first_refused, last_refused;
    long calls, refused;
};

// clang-format off
#define CALL(call, errno_value) {.name = #call, .number = SYS_##call, .error = (errno_value)}

/* What a filesystem or a host may lack, and then single calls. */
static struct kind kinds[] = {
    {.name = "no-tmpfile", SYS_openat, EOPNOTSUPP, 2, O_TMPFILE},
    {.name = "no-direct", SYS_openat, EINVAL, 2, O_DIRECT},
    {.name = "no-proc", SYS_openat, ENOENT, .path_prefix = "/proc/self/"},
    {.name = "no-maps", SYS_openat, ENOENT, .path_prefix = "/proc/thread-self/maps"},
    {.name = "no-fallocate", SYS_fallocate, EOPNOTSUPP},
    {.name = "no-punch", SYS_fallocate, EOPNOTSUPP, 1, FALLOC_FL_PUNCH_HOLE},
    {.name = "no-sync-range", SYS_sync_file_range, ENOSYS},
    {.name = "no-quota", SYS_pwrite64, EDQUOT},
    {.name = "slow-drop", SYS_fadvise64, 0, 3, POSIX_FADV_DONTNEED},
    {.name = "slow-register", SYS_io_uring_register},
    CALL(openat, EMFILE), CALL(close, EIO), CALL(read, EIO), CALL(write, ENOSPC),
    CALL(pread64, EIO), CALL(pwrite64, EIO), CALL(lseek, EIO), CALL(fcntl, EMFILE),
    CALL(fstat, ENOMEM), CALL(newfstatat, ENOMEM), CALL(statx, ENOMEM), CALL(statfs, EIO),
    CALL(fstatfs, EIO), CALL(faccessat2, EACCES), CALL(getcwd, ENOENT), CALL(ioctl, ENOTTY),
    CALL(fallocate, ENOSPC), CALL(ftruncate, ENOSPC), CALL(fdatasync, ENOSPC),
    CALL(fadvise64, EINVAL), CALL(sync_file_range, EIO), CALL(renameat2, EIO),
    CALL(mmap, ENOMEM), CALL(munmap, ENOMEM), CALL(mremap, ENOMEM), CALL(mprotect, ENOMEM),
    CALL(madvise, EAGAIN), CALL(mincore, ENOMEM), CALL(msync, EIO),
    CALL(io_setup, EAGAIN), CALL(io_submit, EAGAIN), CALL(io_getevents, EFAULT),
    CALL(io_destroy, EFAULT), CALL(clone, EAGAIN), CALL(clone3, EAGAIN),
    CALL(close_range, ENOMEM), CALL(prlimit64, EPERM), CALL(prctl, EPERM), CALL(uname, EFAULT),
    CALL(getsid, EPERM), CALL(sched_getaffinity, EINVAL), CALL(sched_getattr, EPERM),
    CALL(sched_setattr, EPERM), CALL(clock_nanosleep, EINTR), CALL(getrandom, EAGAIN),
#ifdef SYS_readlink
    CALL(readlink, EIO), CALL(rename, EIO), CALL(access, EACCES),
#endif
    {0}};
// clang-format on

static atomic_int listener = -1;
static atomic_int exit_status = -1;
static uintptr_t loader_start, loader_end; /* both 0 until the first call after an exec */
static bool is_loading;

static void add_rule(const char *rule)
{
    const size_t length = strcspn(rule, "=+");
    struct kind *kind = kinds;
    while (kind->name && (strlen(kind->name) != length || strncmp(kind->name, rule, length) != 0))
        kind++;
    CHECK(kind->name != NULL);
    kind->first_refused = rule[length] ? strtol(rule + length + 1, NULL, 10) : 1;
    kind->last_refused = rule[length] == '=' ? kind->first_refused : LONG_MAX;
}

/* Only the calls in the table come to us. The filter binds this thread and what it starts. */
static void *start_program(void *command)
{
    enum { KINDS = sizeof kinds / sizeof *kinds };
    struct sock_filter code[KINDS + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [KINDS + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
    for (unsigned i = 0; i < KINDS; i++)
        code[i + 1] = (struct sock_filter)BPF_JUMP(
            BPF_JMP | BPF_JEQ | BPF_K, kinds[i].name ? kinds[i].number : SYS_execve, KINDS - i, 0);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){KINDS + 3, code});
    CHECK(listener >= 0);
    const pid_t child = fork();
    if (child == 0)
        CHECK(execv(*(char **)command, command) == 0);
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return NULL;
}

static void find_loader(const struct seccomp_notif *call)
{
    char line[PATH_MAX + 128];
    snprintf(line, sizeof line, "/proc/%u/maps", call->pid);
    FILE *maps = fopen(line, "re");
    CHECK(maps != NULL);
    while (loader_end <= call->data.instruction_pointer && fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        loader_start = strtoull(line, &rest, 16);
        loader_end = strtoull(rest + 1, NULL, 16);
    }
    fclose(maps);
}

/* Loading ends with the first call that the loader does not make itself. */
static bool has_started(const struct seccomp_notif *call)
{
    static bool has_program;
    if (call->data.nr == SYS_execve) {
        has_program = is_loading = true;
        loader_start = loader_end = 0;
    } else if (is_loading) {
        if (loader_end == 0)
            find_loader(call);
        if (call->data.instruction_pointer - loader_start >= loader_end - loader_start &&
            call->data.nr != SYS_prlimit64)
            is_loading = false;
    }
    return has_program && !is_loading;
}

static bool is_of_kind(const struct seccomp_notif *call, const struct kind *kind)
{
    if (call->data.nr != kind->number ||
        (call->data.args[kind->flags_argument] & kind->flags) != kind->flags ||
        (kind->number == SYS_write && call->data.args[0] <= STDERR_FILENO))
        return false;
    if (!kind->path_prefix)
        return true;
    char path[32] = "";
    const size_t length = strlen(kind->path_prefix);
    process_vm_readv((pid_t)call->pid, &(struct iovec){path, length}, 1,
                     &(struct iovec){(void *)call->data.args[1], length}, 1, 0);
    return strcmp(path, kind->path_prefix) == 0;
}

static void *go_on_later(void *id)
{
    usleep(50000);
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){.id = (uintptr_t)id,
                                       .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    return NULL;
}

static void answer_one(void)
{
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
        return;
    struct seccomp_notif_resp answer = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    const bool may_fail = has_started(&call);
    for (struct kind *kind = kinds; may_fail && kind->name && !answer.error; kind++) {
        if (!is_of_kind(&call, kind) || ++kind->calls < kind->first_refused ||
            kind->calls > kind->last_refused)
            continue;
        kind->refused++;
        if (kind->error == 0) {
            pthread_t thread;
            CHECK(pthread_create(&thread, NULL, go_on_later, (void *)(uintptr_t)call.id) == 0 &&
                  pthread_detach(thread) == 0);
            return;
        }
        answer = (struct seccomp_notif_resp){.id = call.id, .error = -kind->error};
    }
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

int main(int argc, char **argv)
{
    int word = 1;
    for (; word < argc && strcmp(argv[word], "--") != 0; word++)
        add_rule(argv[word]);
    pthread_t starter;
    CHECK(word + 1 < argc && pthread_create(&starter, NULL, start_program, argv + word + 1) == 0);
    while (exit_status < 0) {
        struct pollfd waiting = {.fd = listener, .events = POLLIN};
        if (poll(&waiting, 1, 1) > 0 && (waiting.revents & POLLIN))
            answer_one();
    }
    for (const struct kind *kind = kinds; kind->name; kind++)
        if (kind->calls > 0)
            printf("calls %s %ld %ld\n", kind->name, kind->calls, kind->refused);
    return exit_status;
}
