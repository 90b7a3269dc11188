#include "shim/swap/write_gate.h"

#include "shim/os/clock.h"
#include "shim/os/kernel_file.h"
#include "shim/os/raw.h"
#include "shim/os/sandbox.h"
#include "shim/pause/helper.h"

#include <errno.h>
#include <fcntl.h>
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

static void rest(void)
{
    const struct timespec moment = clock_timespec(POLL_NS);
    RAW(SYS_nanosleep, &moment);
}

static long open_gate(pid_t process, int access)
{
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/", (uint64_t)process);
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

static pid_t process_of(pid_t thread)
{
    pid_t process = thread;
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/", (uint64_t)thread);
    if (RAW(SYS_tgkill, thread, thread, 0) == -ESRCH)
        kernel_file_lines_here((struct kernel_file){folder, "/status"}, take_process, &process);
    return process;
}

/* No bytes means all from the first on. */
static bool is_locked(long fd, off_t first, off_t bytes)
{
    struct flock found = {.l_type = F_WRLCK, .l_start = first, .l_len = bytes};
    return RAW(SYS_fcntl, fd, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK;
}

static bool has_notice(long fd)
{
    return is_locked(fd, NOTICE_BYTE, 1);
}

/* A pause stops a writer to its own process. A helper that dies loses its locks. */
long write_gate_enter(pid_t target)
{
    if (has_withdrawn() || target <= 0 || target == RAW(SYS_getpid))
        return -1;
    const long fd = open_gate(process_of(target), O_RDONLY);
    while (fd >= 0 && (has_notice(fd) || lock(fd, F_OFD_SETLK, F_RDLCK, GATE_BYTE) == -EAGAIN))
        rest();
    return fd;
}

/* Closing would not be enough if another thread has forked meanwhile. */
void write_gate_leave(long entered)
{
    if (entered < 0)
        return;
    lock(entered, F_OFD_SETLK, F_UNLCK, GATE_BYTE);
    RAW(SYS_close, entered);
}

/* The kernel gives that lock only to a descriptor that can write. */
void write_gate_note_file(int fd)
{
    char path[KERNEL_PATH_BYTES];
    char file[32] = "";
    if (has_withdrawn())
        return;
    kernel_path_with_number(path, "/proc/thread-self/fd/", (uint64_t)fd);
    RAW(SYS_readlinkat, AT_FDCWD, path, file, sizeof file - 1);
    const char *name = strrchr(file, '/');
    if (strncmp(file, "/proc/", strlen("/proc/")) != 0 || !name || strcmp(name, "/mem") != 0)
        return;
    const long self = RAW(SYS_getpid);
    kernel_path_with_number(path, "/proc/", (uint64_t)self);
    kernel_path_append(path, "/mem");
    if (strcmp(file, path) == 0 ||
        lock(fd, F_OFD_SETLK, F_WRLCK, BYPASS_BYTE + (self << 32) + fd) == -EBADF)
        return;
    while (has_notice(fd))
        rest();
}

void write_gate_prepare(void)
{
    gate = (struct gate){.fd = open_gate(helper_program(), O_RDWR)};
}

/* The file can't be opened once the program's first thread has left, and there is then no gate. */
bool write_gate_shut(uint64_t most_ns)
{
    const uint64_t end_ns = raw_now_ns() + most_ns;
    lock(gate.fd, F_OFD_SETLK, F_RDLCK, NOTICE_BYTE);
    while (lock(gate.fd, F_OFD_SETLK, F_WRLCK, GATE_BYTE) == -EAGAIN) {
        if (raw_now_ns() > end_ns)
            return false;
        rest();
    }
    gate.is_shut = true;
    return true;
}

void write_gate_open(void)
{
    gate.is_shut = false;
    lock(gate.fd, F_OFD_SETLK, F_UNLCK, GATE_BYTE);
    lock(gate.fd, F_OFD_SETLK, F_UNLCK, NOTICE_BYTE);
}

bool write_gate_is_shut(void)
{
    return gate.is_shut;
}

bool write_gate_is_bypassed(void)
{
    return is_locked(gate.fd, BYPASS_BYTE, 0);
}
