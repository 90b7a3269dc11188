#include "shim/swap/obstacles/obstacles.h"

#include "shim/os/proc/proc.h"
#include "shim/os/sandbox/sandbox.h"
#include "shim/pause/pause.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define POLL_NS (MILLISECOND_NS / 10)

/*
 * Writers whose calls overlap would keep the helper out for ever. So it first locks the notice, and
 * new writers wait for that to go. The bytes are far from any that a program might lock.
 */
#define NOTICE_BYTE INT64_C(0x5370696c6c000000)
#define GATE_BYTE (NOTICE_BYTE + 2)
/* From here on, each descriptor that bypasses the gate locks a byte. */
#define BYPASS_BYTE (NOTICE_BYTE + 4)

static struct gate {
    long fd;
    bool is_shut;
} gate;

static long lock(long fd, int command, short kind, off_t byte)
{
    const struct flock wish = {.l_type = kind, .l_start = byte, .l_len = 1};
    return RAW(SYS_fcntl, fd, command, &wish);
}

static void sleep_briefly(void)
{
    const struct timespec moment = clock_timespec(POLL_NS);
    RAW(SYS_nanosleep, &moment);
}

static long open_memory(const char *folder, pid_t task, int access)
{
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, folder, (uint64_t)task);
    kernel_path_append(path, "/mem");
    return RAW(SYS_openat, AT_FDCWD, path, access | O_CLOEXEC);
}

static bool take_process(char *line, void *process)
{
    static const char key[] = "Tgid:";
    if (strncmp(line, key, sizeof key - 1) != 0)
        return true;
    *(pid_t *)process = (pid_t)kernel_number(line + sizeof key - 1);
    return false;
}

/* 0 if the thread has ended. */
static pid_t process_of(pid_t thread)
{
    if (RAW(SYS_tgkill, thread, thread, 0) != -ESRCH)
        return thread;
    pid_t process = 0;
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/", (uint64_t)thread);
    kernel_file_lines_here((struct kernel_file){folder, "/status"}, take_process, &process);
    return process;
}

/* No bytes means all from the first on. */
static bool is_locked(long fd, off_t first, off_t bytes)
{
    struct flock found = {.l_type = F_WRLCK, .l_start = first, .l_len = bytes};
    return RAW(SYS_fcntl, fd, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK;
}

/*
 * Takes the bypass lock, and waits out any pause. The helper looks for the lock only once it has
 * stopped the thread, so one of us sees the other.
 */
static long bypass_gate(pid_t thread)
{
    const long fd = open_memory("/proc/", thread, O_RDONLY);
    lock(fd, F_OFD_SETLK, F_RDLCK, BYPASS_BYTE);
    while (fd >= 0 && unseen_tracer_of(thread) == TRACER_HELPER)
        sleep_briefly();
    return fd;
}

/* A pause stops a writer to its own process. A helper that dies loses its locks. */
long write_gate_enter(pid_t target)
{
    if (has_withdrawn() || target <= 0 || target == RAW(SYS_getpid))
        return -1;
    const long fd = open_memory("/proc/", process_of(target), O_RDONLY);
    while (fd >= 0 &&
           (is_locked(fd, NOTICE_BYTE, 1) || lock(fd, F_OFD_SETLK, F_RDLCK, GATE_BYTE) == -EAGAIN))
        sleep_briefly();
    return fd >= 0 ? fd : bypass_gate(target);
}

/* Closing would not be enough if another thread has forked meanwhile. */
void write_gate_exit(long entered)
{
    if (entered < 0)
        return;
    lock(entered, F_OFD_SETLK, F_UNLCK, GATE_BYTE);
    lock(entered, F_OFD_SETLK, F_UNLCK, BYPASS_BYTE);
    RAW(SYS_close, entered);
}

/* The folders in /proc that a file `mem` lies under. Both are 0 for any other file. */
struct owner {
    pid_t outer;
    pid_t thread; /* the same, unless the file is under `task` */
};

static struct owner memory_owner(int fd)
{
    char path[KERNEL_PATH_BYTES];
    char file[48] = "";
    kernel_path_with_number(path, "/proc/thread-self/fd/", (uint64_t)fd);
    RAW(SYS_readlinkat, AT_FDCWD, path, file, sizeof file - 1);
    char *name = strrchr(file, '/');
    if (strncmp(file, "/proc/", strlen("/proc/")) != 0 || !name || strcmp(name, "/mem") != 0)
        return (struct owner){0};
    *name = '\0';
    const pid_t thread = (pid_t)kernel_number(strrchr(file, '/') + 1);
    char *outer = file + strlen("/proc/");
    *strchrnul(outer, '/') = '\0';
    return (struct owner){(pid_t)kernel_number(outer), thread};
}

/*
 * The file of a thread that has ended still works, but the helper can't open it to see a lock. So
 * the writer also locks the process's file, and keeps that open until it ends.
 */
static void bypass_for_good(pid_t process, off_t byte)
{
    const int saved_errno = errno;
    const long fd = open_memory("/proc/", process, O_RDONLY);
    if (fd >= 0 && !is_locked(fd, byte, 1) && lock(fd, F_OFD_SETLK, F_RDLCK, byte) == 0)
        descriptor_keep((int)fd);
    else if (fd >= 0)
        RAW(SYS_close, fd);
    errno = saved_errno;
}

/* A pause that has begun may have missed the lock, so the writer then waits for its end. */
bool write_gate_note_file(int fd)
{
    if (has_withdrawn())
        return true;
    const struct owner owner = memory_owner(fd);
    if (owner.thread == 0 || (RAW(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return true;
    const long self = RAW(SYS_getpid);
    const pid_t process = process_of(owner.outer);
    if (process == self)
        return true;
    lock(fd, F_OFD_SETLK, F_WRLCK, BYPASS_BYTE + (self << 32) + fd);
    if (process == 0)
        return false;
    if (owner.thread != process)
        bypass_for_good(process, BYPASS_BYTE + (self << 32) + INT_MAX);
    write_gate_exit(write_gate_enter(owner.outer));
    return true;
}

void write_gate_prepare(void)
{
    gate = (struct gate){.fd = open_memory("/proc/", helper_program(), O_RDWR)};
}

/* Writers bypass the gate once the program's first thread has left, as its file won't open. */
static bool shut(long fd, uint64_t most_ns)
{
    const uint64_t end_ns = raw_now_ns() + most_ns;
    lock(fd, F_OFD_SETLK, F_RDLCK, NOTICE_BYTE);
    while (lock(fd, F_OFD_SETLK, F_WRLCK, GATE_BYTE) == -EAGAIN) {
        if (raw_now_ns() > end_ns)
            return false;
        sleep_briefly();
    }
    return true;
}

static void reopen(long fd)
{
    lock(fd, F_OFD_SETLK, F_UNLCK, GATE_BYTE);
    lock(fd, F_OFD_SETLK, F_UNLCK, NOTICE_BYTE);
}

bool write_gate_shut(uint64_t most_ns)
{
    gate.is_shut = shut(gate.fd, most_ns);
    return gate.is_shut;
}

void write_gate_open(void)
{
    gate.is_shut = false;
    reopen(gate.fd);
}

bool write_gate_shut_here(long *held, uint64_t most_ns)
{
    *held = open_memory("/proc/", (pid_t)RAW(SYS_getpid), O_RDWR);
    return *held != -EMFILE && *held != -ENFILE && shut(*held, most_ns);
}

void write_gate_open_here(long held)
{
    if (held < 0)
        return;
    reopen(held);
    RAW(SYS_close, held);
}

bool write_gate_is_shut(void)
{
    return gate.is_shut;
}

struct search {
    char threads_path[KERNEL_PATH_BYTES];
    bool is_bypassed;
};

/* Each thread has two more files for the same memory, with locks of their own. */
static void take_thread(long tid, void *argument)
{
    struct search *search = argument;
    const char *const folders[] = {"/proc/", search->threads_path};
    for (size_t i = 0; i < sizeof folders / sizeof *folders && !search->is_bypassed; i++) {
        const long fd = open_memory(folders[i], (pid_t)tid, O_RDONLY);
        if (fd < 0)
            continue;
        search->is_bypassed = is_locked(fd, BYPASS_BYTE, 0);
        RAW(SYS_close, fd);
    }
}

bool write_gate_is_bypassed(void)
{
    struct search search = {.is_bypassed = is_locked(gate.fd, BYPASS_BYTE, 0)};
    kernel_path_with_number(search.threads_path, "/proc/", (uint64_t)helper_program());
    kernel_path_append(search.threads_path, "/task/");
    if (gate.is_shut)
        kernel_path_numbers(search.threads_path, take_thread, &search);
    return search.is_bypassed;
}

bool write_gate_has_writer(void)
{
    const long fd = open_memory("/proc/", (pid_t)RAW(SYS_getpid), O_RDONLY);
    const bool has_writer = is_locked(fd, GATE_BYTE, 0);
    RAW(SYS_close, fd);
    return has_writer;
}
