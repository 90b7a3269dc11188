#include "shim/swap/obstacles/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/pause/pause.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { ANY_MINOR = -1 };

/* These touch the program's memory only inside its own system calls. Linux fixes their numbers. */
static const struct {
    unsigned first_major;
    unsigned last_major;
    int minor;
} harmless[] = {
    {1, 1, 3},             /* null */
    {1, 1, 5},             /* zero */
    {1, 1, 7},             /* full */
    {1, 1, 8},             /* random */
    {1, 1, 9},             /* urandom */
    {1, 1, 11},            /* kmsg */
    {2, 5, ANY_MINOR},     /* terminals, and ptmx */
    {10, 10, 200},         /* tun */
    {10, 10, 229},         /* fuse */
    {13, 13, ANY_MINOR},   /* input */
    {116, 116, ANY_MINOR}, /* sound, which has buffers of its own */
    {128, 143, ANY_MINOR}, /* pseudo-terminals */
    {166, 166, ANY_MINOR}, /* USB modems */
    {188, 188, ANY_MINOR}, /* USB serial lines */
    {202, 204, ANY_MINOR}, /* msr, cpuid, and other serial lines */
    {229, 229, ANY_MINOR}, /* a hypervisor's console */
};

static bool is_harmless(const struct statx *file)
{
    for (size_t i = 0; i < sizeof harmless / sizeof *harmless; i++)
        if (harmless[i].first_major <= file->stx_rdev_major &&
            file->stx_rdev_major <= harmless[i].last_major &&
            (harmless[i].minor == ANY_MINOR || harmless[i].minor == (int)file->stx_rdev_minor))
            return true;
    return !S_ISCHR(file->stx_mode);
}

/* statx() need not ask a file's server, which may be one of the threads that we have stopped. */
static bool describe(long folder_fd, const char *name, struct statx *file)
{
    const long error = RAW(SYS_statx, folder_fd, name, AT_STATX_DONT_SYNC, STATX_TYPE, file);
    struct stat status = {0};
    if ((error != -ENOSYS && error != -EPERM) ||
        RAW(SYS_newfstatat, folder_fd, name, &status, 0) != 0)
        return error == 0;
    *file = (struct statx){.stx_mode = (uint16_t)status.st_mode,
                           .stx_rdev_major = major(status.st_rdev),
                           .stx_rdev_minor = minor(status.st_rdev)};
    return true;
}

bool device_is_mapped(const char *name)
{
    struct statx file = {0};
    return strncmp(name, "/dev/", strlen("/dev/")) == 0 && describe(AT_FDCWD, name, &file) &&
           !is_harmless(&file);
}

struct search {
    char threads_path[KERNEL_PATH_BYTES];
    long folder_fd;
    bool has_table;
    struct open_devices found;
};

static void take_descriptor(long fd, void *argument)
{
    struct search *search = argument;
    char name[KERNEL_PATH_BYTES];
    char target[32] = "";
    struct statx file = {0};
    kernel_path_with_number(name, "", (uint64_t)fd);
    search->has_table = true;
    RAW(SYS_readlinkat, search->folder_fd, name, target, sizeof target - 1);
    if (strcmp(target, "anon_inode:[io_uring]") == 0)
        search->found.has_ring = true;
    else if (target[0] == '/' && describe(search->folder_fd, name, &file) && !is_harmless(&file))
        search->found.has_device = true;
}

/* The first thread may have left, and ours have tables of their own. */
static void take_thread(long tid, void *argument)
{
    struct search *search = argument;
    if (search->has_table || thread_is_ours((pid_t)tid))
        return;
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, search->threads_path, (uint64_t)tid);
    kernel_path_append(path, "/fd");
    search->folder_fd = RAW(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    if (search->folder_fd < 0)
        return;
    kernel_folder_numbers(search->folder_fd, take_descriptor, search);
    RAW(SYS_close, search->folder_fd);
}

struct open_devices devices_open(void)
{
    struct search search = {0};
    kernel_path_with_number(search.threads_path, "/proc/", (uint64_t)helper_program());
    kernel_path_append(search.threads_path, "/task/");
    kernel_path_numbers(search.threads_path, take_thread, &search);
    return search.found;
}
