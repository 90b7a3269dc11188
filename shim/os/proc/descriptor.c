#include "shim/os/proc/proc.h"

#include "shim/os/os.h"
#include "shim/os/threads/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Clear of shells' own descriptors (up to 255), and within the usual limit of 1024. */
enum { PREFERRED_FLOOR = 768 };

/* The table grows before the first number is found to be bad, so this opens and closes nothing. */
void descriptors_make_room(void)
{
    const int saved_errno = errno;
    if (glibc_is_single_threaded())
        (void)dup2(INT_MAX, PREFERRED_FLOOR);
    errno = saved_errno;
}

static int moved_up(int fd)
{
    struct rlimit files = {0};
    int floor = PREFERRED_FLOOR;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < 1024)
        floor = (int)(files.rlim_cur * 3 / 4);
    const int high = fcntl(fd, F_DUPFD_CLOEXEC, floor);
    if (high < 0 && fd > STDERR_FILENO)
        return fd;
    close(fd);
    return high;
}

struct descriptor descriptor_keep(int fd)
{
    struct stat status;
    const int number = fd < 0 ? -1 : moved_up(fd);
    if (number < 0)
        return (struct descriptor){0};
    if (fstat(number, &status) != 0) {
        close(number);
        return (struct descriptor){0};
    }
    return (struct descriptor){
        .open = true, .number = number, .device = status.st_dev, .inode = status.st_ino};
}

/* To give the right times, fstat() on NFS writes every dirty page and then asks the server. */
static bool names_our_file(const struct descriptor *descriptor)
{
    struct statx cached = {0};
    if (descriptor->is_remote && RAW(SYS_statx, descriptor->number, "",
                                     AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &cached) == 0)
        return makedev(cached.stx_dev_major, cached.stx_dev_minor) == descriptor->device &&
               cached.stx_ino == descriptor->inode;
    struct stat status;
    return fstat(descriptor->number, &status) == 0 && status.st_dev == descriptor->device &&
           status.st_ino == descriptor->inode;
}

int descriptor_get(const struct descriptor *descriptor)
{
    return descriptor->open && names_our_file(descriptor) ? descriptor->number : -1;
}

void descriptor_close(struct descriptor *descriptor)
{
    const int fd = descriptor_get(descriptor);
    if (fd >= 0)
        close(fd);
    *descriptor = (struct descriptor){0};
}

struct single_read {
    const char *path;
    void *into;
    size_t bytes;
    off_t offset;
    ssize_t result;
};

static void open_and_read(void *argument)
{
    struct single_read *request = argument;
    const int fd = open(request->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    request->result = pread(fd, request->into, request->bytes, request->offset);
    close(fd);
}

ssize_t descriptor_read(struct descriptor *descriptor, const char *path, void *into, size_t bytes,
                        off_t offset)
{
    const int fd = descriptor_get(descriptor);
    if (fd >= 0)
        return pread(fd, into, bytes, offset);
    if (private_fd_is_needed()) {
        struct single_read request = {path, into, bytes, offset, .result = -1};
        private_fd_run(open_and_read, &request);
        return request.result;
    }
    *descriptor = descriptor_keep(open(path, O_RDONLY | O_CLOEXEC));
    return descriptor->open ? pread(descriptor->number, into, bytes, offset) : -1;
}
